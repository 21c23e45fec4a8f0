#!/usr/bin/env python3
"""Stands in for claude, codex, gemini, opencode or agy, by the name that it is run under.

It refuses options that the real program lacks, needs a sign-in or a key where that does, edits
nothing unless it may do so unasked, and reports in that program's form. Its "work" is to run the
first paragraph of its task as a shell script. With a key, it first makes one call to its model.
"""
import argparse
import http.client
import json
import os
import re
import socket
import sqlite3
import subprocess
import sys
import tomllib

HOME = os.environ["HOME"]
PROMPT_TOKENS, COMPLETION_TOKENS = 120, 34


def fail(message, code=1):
    print(message, file=sys.stderr)
    sys.exit(code)


def say(event):
    print(json.dumps(event), flush=True)


def home_file(path):
    path = os.path.join(HOME, path)
    return open(path).read() if os.path.exists(path) else ""


def need_sign_in(path, code=1):
    if "refresh" not in home_file(path):
        fail("Not logged in", code)


def parse(arguments, flags="", **valued):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for flag in flags.split():
        parser.add_argument(flag, action="store_true")
    for name, choices in valued.items():
        parser.add_argument("-p" if name == "p" else "--" + name.replace("_", "-"), choices=choices)
    return parser.parse_args(arguments)


def call_model(wire, base_url, key, model):
    messages = [{"role": "user", "content": "Hello"}]
    path, headers, body = {
        "anthropic": ("/messages", {"x-api-key": key, "anthropic-version": "2023-06-01"},
                      {"model": model, "max_tokens": 128000, "stream": True,
                       "messages": [{"role": "user", "content": [{"type": "text", "text": "Hello"}]}]}),
        "openai": ("/chat/completions", {"Authorization": "Bearer " + key},
                   {"model": model, "stream": True, "messages": messages}),
        "responses": ("/responses", {"Authorization": "Bearer " + key},
                      {"model": model, "stream": True, "store": False, "input": messages}),
        "gemini": (f"/models/{model}:streamGenerateContent?alt=sse", {"x-goog-api-key": key},
                   {"contents": [{"role": "user", "parts": [{"text": "Hello"}]}]}),
    }[wire]
    host, prefix = re.fullmatch("http://([^/]+)(.*)", base_url).groups()
    connection = http.client.HTTPConnection(host)
    connection.request("POST", prefix + path, json.dumps(body), {"Content-Type": "application/json", **headers})
    response = connection.getresponse()
    text = response.read().decode()
    if response.status != 200 or not text.startswith(("data:", "event:")):
        fail(f"API Error: {response.status} {text}")


def work(prompt, allowed, folder=None):
    """Returns whether it went well."""
    script = re.search(r"# Your task\n\n(.*?)(\n\n|\Z)", prompt, re.S).group(1)
    return not allowed or subprocess.run(["sh", "-ec", script], cwd=folder, stdout=sys.stderr).returncode == 0


def claude(arguments):
    given = parse(arguments, "-p --verbose --no-session-persistence", model=None,
                  output_format=["text", "json", "stream-json"],
                  permission_mode=["acceptEdits", "auto", "bypassPermissions", "manual", "dontAsk", "plan"])
    if not given.p or (given.output_format == "stream-json" and not given.verbose):
        fail("stream-json needs --print and --verbose")
    if given.permission_mode == "bypassPermissions" and os.getuid() == 0:
        fail("cannot be used with root privileges")
    if "ANTHROPIC_API_KEY" in os.environ:
        call_model("anthropic", os.environ["ANTHROPIC_BASE_URL"] + "/v1", os.environ["ANTHROPIC_API_KEY"], given.model)
    elif "CLAUDE_CODE_OAUTH_TOKEN" not in os.environ:
        need_sign_in(".claude/.credentials.json")
    fine = work(sys.stdin.read(), given.permission_mode == "bypassPermissions")
    say({"type": "result", "is_error": not fine, "usage": {
        "input_tokens": 20, "cache_creation_input_tokens": 40, "cache_read_input_tokens": 60,
        "output_tokens": COMPLETION_TOKENS}})
    return 0 if fine else 1


def codex(arguments):
    if arguments[0] != "exec":
        fail("stdin is not a terminal")
    given = parse(arguments[1:], "--json --skip-git-repo-check --ephemeral", model=None, profile=None,
                  sandbox=["read-only", "workspace-write", "danger-full-access"])
    config = tomllib.loads(home_file(".codex/config.toml")) | tomllib.loads(home_file(f".codex/{given.profile}.config.toml"))
    if "model_provider" in config:
        provider = config["model_providers"][config["model_provider"]]
        call_model("responses", provider["base_url"], os.environ[provider["env_key"]], given.model)
    else:
        need_sign_in(".codex/auth.json")
    if not work(sys.stdin.read(), given.sandbox == "danger-full-access"):
        say({"type": "turn.failed", "error": {"message": "failed"}})
        return 1
    say({"type": "turn.completed", "usage": {"input_tokens": PROMPT_TOKENS, "cached_input_tokens": 60,
                                             "output_tokens": COMPLETION_TOKENS}})
    return 0


def call_gemini(model):
    call_model("gemini", os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta", os.environ["GEMINI_API_KEY"], model)


def gemini(arguments):
    given = parse(arguments, "--skip-trust", model=None, output_format=["text", "json", "stream-json"],
                  approval_mode=["default", "auto_edit", "yolo", "plan"])
    if not given.skip_trust:
        fail("This folder is not trusted", 55)
    if json.loads(home_file(".gemini/settings.json"))["security"]["auth"]["selectedType"] == "gemini-api-key":
        call_gemini(given.model)
    else:
        need_sign_in(".gemini/oauth_creds.json", 41)
    fine = work(sys.stdin.read(), given.approval_mode == "yolo")
    say({"type": "result", "status": "success" if fine else "error",
         "stats": {"input_tokens": PROMPT_TOKENS, "output_tokens": COMPLETION_TOKENS}})
    return 0 if fine else 1


def agy(arguments):
    given = parse(arguments, "--dangerously-skip-permissions", p=None, model=None, print_timeout=None,
                  output_format=["text", "json"])
    if not re.fullmatch(r"\d+[smh]", given.print_timeout):
        fail("invalid duration", 2)
    if json.loads(home_file(".gemini/antigravity-cli/settings.json") or "{}").get("modelProvider") == "gemini":
        call_gemini(given.model)
    else:
        need_sign_in(".gemini/antigravity-cli/antigravity-oauth-token")
    fine = work(given.p, given.dangerously_skip_permissions)
    say({"status": "SUCCESS" if fine else "ERROR", "response": ""})
    return 0 if fine else 3


def opencode(arguments):
    tokens = {"input": 20, "output": 30, "reasoning": 4, "cache": {"read": 60, "write": 40}}
    if arguments[0] == "serve":
        server = socket.create_server(("127.0.0.1", int(parse(arguments[1:], port=None).port)))
        print("opencode server listening on http://127.0.0.1:%d" % server.getsockname()[1], flush=True)
        while True:
            server.accept()
    if arguments[0] == "db":
        database = sqlite3.connect(":memory:")
        database.execute("CREATE TABLE message (time_created, data)")
        database.execute("INSERT INTO message VALUES (1, ?)", [home_file("message.json")])
        for (row,) in database.execute(arguments[1]):
            print(row)
        return 0
    given = parse(arguments[1:], "--auto", dir=None, model=None, title=None, attach=None, format=["default", "json"])
    if given.attach:
        socket.create_connection(("127.0.0.1", int(given.attach.rsplit(":", 1)[1])))
    name, _, model = (given.model or "").partition("/")
    if provider := json.loads(os.environ.get("OPENCODE_CONFIG_CONTENT", "{}")).get("provider", {}).get(name):
        wire = {"anthropic": "anthropic", "openai-compatible": "openai", "openai": "responses",
                "google": "gemini"}[provider["npm"].removeprefix("@ai-sdk/")]
        if model not in provider["models"]:
            fail("Model not found")
        call_model(wire, provider["options"]["baseURL"], provider["options"]["apiKey"], model)
    else:
        need_sign_in(".local/share/opencode/auth.json")
    fine = work(sys.stdin.read(), given.auto, given.dir)
    if given.attach:
        with open(os.path.join(HOME, "message.json"), "w") as file:
            json.dump({"tokens": tokens} | ({} if fine else {"error": {"name": "APIError"}}), file)
        return 0
    say({"type": "step_finish", "part": {"tokens": tokens}} if fine else {"type": "error"})
    return 0 if fine else 1


if sys.argv[1:] == ["--version"]:
    print("1.2.3")
else:
    programs = {program.__name__: program for program in (claude, codex, gemini, agy, opencode)}
    sys.exit(programs[os.path.basename(sys.argv[0])](sys.argv[1:]))

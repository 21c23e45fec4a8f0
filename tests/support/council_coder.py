#!/usr/bin/env python3
"""An external coder that hands its whole prompt to its model, and writes down what comes back."""
import http.client
import json
import os
import re
import sys

prompt = sys.stdin.read()
if os.path.exists("change"):
    prompt += "\nI found a change in my folder."
host = os.environ["BASE_URL"].removeprefix("http://")
connection = http.client.HTTPConnection(host)
connection.request(
    "POST", "/v1/chat/completions",
    json.dumps({"model": os.environ["MODEL"], "stream": True, "messages": [{"role": "user", "content": prompt}]}),
    {"Content-Type": "application/json", "Authorization": "Bearer " + os.environ["KEY"]})
response = connection.getresponse()
if response.status != 200:
    sys.exit(f"HTTP {response.status}")
events = [json.loads(line[5:]) for line in response.read().decode().splitlines() if line.startswith("data: {")]
reply = "".join(choice["delta"].get("content") or "" for event in events for choice in event["choices"])
named = re.search(r"to the file `([^`]+)`", prompt)
with open(named.group(1) if named else "change", "w") as file:
    file.write(reply)

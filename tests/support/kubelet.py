"""Stands in for the kubelet and the network plugin, for the pods of one namespace.

Each pod gets its own user, mount, process and network namespaces, with this machine's system
folders and the build as its image. A pod that asks for anything not imitated here fails.

    kubelet.py NAMESPACE BUILD_FOLDER STATE_FOLDER   (with `ca.crt` and `admin.token` in the last)
"""

import itertools
import json
import socket
import ssl
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from pathlib import Path

IMAGE = "snodo:0.1.0"
API_HOST, API_PORT = "127.0.0.1", "6443"


def copy(source, sink):
    try:
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
    except OSError:
        sink.close()


def forward(listener, port):
    while True:
        outer, _ = listener.accept()
        try:
            inner = socket.create_connection(("127.0.0.1", port))
        except OSError:
            outer.close()
            continue
        for pair in (outer, inner), (inner, outer):
            pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=copy, args=pair, daemon=True).start()


def run_isolated(listener_fd, command):
    """Runs in the pod's network, and lets in what reaches a socket that was made outside it."""
    listener = socket.socket(fileno=listener_fd)
    threading.Thread(target=forward, args=(listener, listener.getsockname()[1]), daemon=True).start()
    sys.exit(subprocess.call(command))


def check(spec):
    (container,) = spec["containers"]
    assert spec["automountServiceAccountToken"] is False and spec["restartPolicy"] == "Never"
    assert not {"initContainers", "shareProcessNamespace", "hostNetwork", "hostPID"} & spec.keys()
    assert not {"envFrom", "args", "lifecycle"} & container.keys()
    assert all(volume.keys() == {"name", "emptyDir"} for volume in spec["volumes"])
    assert all(variable.keys() == {"name", "value"} for variable in container["env"])
    assert container["securityContext"]["readOnlyRootFilesystem"]
    return container


class Kubelet:
    def __init__(self, namespace, build, state):
        self.namespace, self.build, self.state = namespace, Path(build), Path(state)
        self.toolchain = (self.build / "lib/snodo").resolve()
        self.tls = ssl.create_default_context(cafile=self.state / "ca.crt")
        self.addresses = (f"127.1.{n // 250}.{n % 250 + 1}" for n in itertools.count())
        self.processes = {}

    def call(self, path, patch=None, group="api/v1"):
        request = urllib.request.Request(
            f"https://{API_HOST}:{API_PORT}/{group}/namespaces/{self.namespace}/{path}",
            data=patch and json.dumps(patch).encode(),
            method="PATCH" if patch else "GET",
            headers={
                "Authorization": "Bearer " + (self.state / "admin.token").read_text(),
                "Content-Type": "application/merge-patch+json",
            },
        )
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=self.tls)
        )
        with opener.open(request) as response:
            return json.load(response)

    def report(self, name, phase, state, address=None):
        container = {"name": "runner", "image": IMAGE, "imageID": "", "restartCount": 0}
        status = {"phase": phase, "containerStatuses": [container | {"ready": False, "state": state}]}
        if address:
            status |= {"podIP": address, "podIPs": [{"ip": address}]}
        try:
            self.call(f"pods/{name}/status", {"status": status})
        except urllib.error.HTTPError as error:
            if error.code != 404:
                raise

    def denies_egress(self):
        policies = self.call("networkpolicies", group="apis/networking.k8s.io/v1")["items"]
        specs = [item["spec"] for item in policies if "Egress" in item["spec"]["policyTypes"]]
        return any(not s["podSelector"] for s in specs) and not any(s.get("egress") for s in specs)

    def container_command(self, name, spec, container):
        user = str(spec["securityContext"]["runAsUser"])
        words = [self.toolchain / "bin/bwrap", "--unshare-all", "--share-net", "--unshare-user"]
        words += ["--uid", user, "--gid", user, "--cap-drop", "ALL", "--as-pid-1", "--clearenv"]
        words += ["--die-with-parent", "--proc", "/proc", "--dev", "/dev"]
        for path in "/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", self.toolchain:
            words += ["--ro-bind-try", path, path]
        words += ["--ro-bind", self.build / "bin", "/opt/snodo/bin"]
        words += ["--symlink", self.toolchain, "/opt/snodo/lib/snodo"]
        for mount in container["volumeMounts"]:
            (folder := self.state / name / mount["name"]).mkdir(parents=True)
            words += ["--bind", folder, mount["mountPath"]]
        variables = {
            "PATH": f"/opt/snodo/bin:{self.toolchain}/bin:/usr/bin:/bin",
            "KUBERNETES_SERVICE_HOST": API_HOST,
            "KUBERNETES_SERVICE_PORT": API_PORT,
        } | {variable["name"]: variable["value"] for variable in container["env"]}
        for variable in variables.items():
            words += ["--setenv", *variable]
        return [*words, "--remount-ro", "/", "--chdir", "/", *container["command"]]

    def start(self, name, spec):
        container = check(spec)
        if container["image"] != IMAGE:
            waiting = {"reason": "ImagePullBackOff", "message": "Back-off pulling image"}
            return self.report(name, "Pending", {"waiting": waiting})
        command = self.container_command(name, spec, container)
        address = next(self.addresses)
        if self.denies_egress():
            with socket.create_server((address, container["ports"][0]["containerPort"])) as listener:
                outer = [self.toolchain / "bin/bwrap", "--dev-bind", "/", "/", "--unshare-user"]
                outer += ["--unshare-net", "--die-with-parent", sys.executable, __file__]
                outer += ["--isolated", str(listener.fileno())]
                process = subprocess.Popen(outer + command, pass_fds=[listener.fileno()])
        else:
            process = subprocess.Popen(command)
        self.report(name, "Running", {"running": {}}, address)
        print("started", name, flush=True)
        return process

    def step(self):
        pods = {pod["metadata"]["name"]: pod["spec"] for pod in self.call("pods")["items"]}
        for name, spec in pods.items():
            if name not in self.processes:
                self.processes[name] = self.start(name, spec)
        for name, process in self.processes.items():
            if process and name not in pods:
                process.kill()
            if process and (code := process.poll()) is not None:
                ended = {"running": None, "terminated": {"exitCode": code % 256}}
                self.report(name, "Failed" if code else "Succeeded", ended)
                self.processes[name] = None


if __name__ == "__main__":
    if sys.argv[1] == "--isolated":
        run_isolated(int(sys.argv[2]), sys.argv[3:])
    kubelet = Kubelet(*sys.argv[1:])
    while True:
        kubelet.step()
        time.sleep(0.1)

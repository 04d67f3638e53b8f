"""A real debuginfod server on the loopback address."""
import contextlib
import socket
import subprocess
import time
import urllib.request

from tools import elf


def has(url, file):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        opener.open(f"{url}/buildid/{elf.build_id(file)}/debuginfo").close()
    except OSError:
        return False
    return True


@contextlib.contextmanager
def serving(directory, scratch):
    """Gives a client's environment, once the server has every file in the directory."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen(["debuginfod", "-F", "-d", scratch / "database", "-p", str(port),
                           directory]) as process:
        try:
            for _ in range(1200):
                if all(has(url, file) for file in directory.iterdir()):
                    break
                time.sleep(0.1)
            yield {"DEBUGINFOD_URLS": url, "no_proxy": "127.0.0.1"}
        finally:
            process.kill()

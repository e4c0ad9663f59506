"""A debug adapter that misbehaves, as its first argument says, when asked for variables."""

import json
import subprocess
import sys
import time

FAULT = sys.argv[1]
SLEEPER = [sys.executable, "-c", "import time; time.sleep(600)"]
CALLER = {"id": 2, "name": "caller", "line": 2}
BODIES = {
    "threads": {"threads": [{"id": 1, "name": "main"}]},
    "stackTrace": {"stackFrames": [{"id": 1, "name": "f", "line": 1}, CALLER]},
    "scopes": {"scopes": [{"name": "Locals", "variablesReference": 1}]},
    "variables": {
        "variables": [
            {"name": "cut", "value": '"abc"...', "variablesReference": 0},
            {"name": "endless", "value": "{token: 42}", "variablesReference": 2},
        ]
    },
}


def send(**message):
    data = json.dumps(message).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%b" % (len(data), data))
    sys.stdout.buffer.flush()


def misbehave(request):
    if FAULT == "hang":
        time.sleep(600)
    elif FAULT == "die":
        sys.exit(1)
    elif FAULT == "babble":
        print("Segmentation fault", flush=True)
    elif FAULT == "endless":
        reference = request["arguments"]["variablesReference"]
        BODIES["variables"]["variables"][1]["variablesReference"] = reference + 1
    elif FAULT in ("continued", "exited"):
        send(type="event", event=FAULT, body={"threadId": 1})
    elif FAULT == "another thread":
        send(type="event", event="continued", body={"threadId": 2, "allThreadsContinued": False})


while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    request = json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))
    command = request["command"]
    if command == "variables":
        misbehave(request)

    reply = {"request_seq": request["seq"], "command": command, "body": BODIES.get(command)}
    if (FAULT, command) == ("refuse", "variables"):
        error = {"id": 1, "format": "Cannot read {what}", "variables": {"what": "the heap"}}
        reply |= {"message": "failed", "body": {"error": error}}
    send(type="response", success="message" not in reply, **reply)
    if command == "launch":
        subprocess.Popen(
            SLEEPER, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, start_new_session=True
        )
        send(type="event", event="initialized")
        send(type="event", event="stopped", body={"reason": "entry", "threadId": 1})

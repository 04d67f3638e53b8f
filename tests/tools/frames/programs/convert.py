"""docutils at work, stopped by a timer. Its own traceback is the judge."""
import json
import os
import random
import signal

import docutils.core
import docutils.parsers.rst.states

TEXT = docutils.parsers.rst.states.__doc__ * 3


def judged(_, frame):
    frames = []
    while frame:
        line = frame.f_lineno or None  # a module's first instruction has line 0
        frames.append([frame.f_code.co_name, frame.f_code.co_filename, line])
        frame = frame.f_back
    print(json.dumps(frames), flush=True)
    if not os.read(0, 1):
        os._exit(0)
    signal.setitimer(signal.ITIMER_REAL, random.uniform(0.001, 0.005))


print("ready", flush=True)
if "UNJUDGED" not in os.environ:
    signal.signal(signal.SIGALRM, judged)
    signal.setitimer(signal.ITIMER_REAL, 0.001)
while True:
    docutils.core.publish_string(TEXT, writer_name="html", settings_overrides={"report_level": 5})

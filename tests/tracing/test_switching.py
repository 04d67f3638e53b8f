"""Sites that are switched on and off while threads run through them."""
from tracing.drive import HOST, check, counts, printed, record


def test_a_million_switches_under_running_threads_leave_every_span_whole(tmp_path):
    path = tmp_path / "trace"
    record(path, HOST, "switching", 1_000_000, options=["--ring", "64M"], timeout=900)
    report = check(path)
    assert report["events"] > 1_000_000 and set(report) <= {"events", "overwritten"}
    assert set(counts(path)) == {"host:cloned", "host:outer", "host:inner", "host:tick"}
    assert "unwound" not in printed(path, "-e", "host:cloned")[0]

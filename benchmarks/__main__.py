"""`make bench`: every ratio of docs/performance.md, one benchmark after another. Keep the machine idle."""

import subprocess
import sys

BENCHMARKS = ("end_to_end", "scaling", "latency", "receiving", "features", "features_command", "commands")

failed = []
for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n== benchmarks.{name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)

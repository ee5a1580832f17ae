"""Records real coverage data."""

import os
import subprocess
import sys


def record(root, script, *options, name="prod.cov"):
    """Run a script that lies outside the repository, as the caller that Sweeper cannot see."""
    driver, data = root.parent / "driver.py", root.parent / name
    driver.write_text(script)
    command = [sys.executable, "-B", "-m", "coverage", "run", f"--data-file={data}", *options, driver]
    subprocess.run(command, cwd=root, env=os.environ | {"PYTHONPATH": str(root)}, check=True)
    return data

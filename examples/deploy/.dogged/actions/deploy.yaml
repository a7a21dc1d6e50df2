description: Send the site to CI, and wait until it is live
parameters:
  note: { type: string, description: What changed }
run: sh ci.sh submit "$note"
observer:
  python: |
    import subprocess
    message = subprocess.check_output(["sh", "ci.sh", "status", str(output["build"])], text=True).strip()
    if message != "running":
        success = message == "passed"
  every_s: 1
  max_tries: 120
  timeout_s: 120

"""`python jobs/status.py PATH` exits as the job did that was given --status-file PATH."""

import sys

from nbspark.cli.status_file import exit_as_job_did

if __name__ == "__main__":
    exit_as_job_did(sys.argv[1])

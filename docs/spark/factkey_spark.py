"""Load one factkey batch as Spark tasks, and print its summary as JSON.

    spark-submit factkey_spark.py /shared/job.yaml --tasks 200

The driver and every executor need factkey, the job file and its inputs under the same paths.
"""

import argparse
import json
import subprocess
import sys

from pyspark.sql import SparkSession

# The data or the job is wrong, so a retry would fail again.
FINAL_STATUSES = (1, 2)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("job")
    parser.add_argument("--tasks", type=int, required=True, help="the most tasks to make")
    parser.add_argument("--factkey", default="factkey", help="the program, if it is not on the PATH")
    parser.add_argument("--output", help="in place of the job's output")
    for flag in ("--read-all", "--full-refresh"):
        parser.add_argument(flag, dest="plan_flags", action="append_const", const=flag, default=[], help="for `split plan`")
    parser.add_argument("--verify", dest="commit_flags", action="append_const", const="--verify", default=[], help="for `split commit`")
    return parser.parse_args()


def command(args, step, *flags):
    output = [] if args.output is None else [f"--output={args.output}"]
    return [args.factkey, "split", step, *flags, *output, "--", args.job]


def on_driver(line):
    done = subprocess.run(line, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout, end="")
        sys.exit(done.returncode if done.returncode in FINAL_STATUSES else 3)
    return done.stdout


def on_executors(context, line, tasks):
    def run(task):
        done = subprocess.run([*line, str(task)], capture_output=True, text=True, errors="replace", check=False)
        if done.returncode not in (0, *FINAL_STATUSES):
            # Spark retries the task, up to spark.task.maxFailures times in all.
            raise RuntimeError(f"factkey ended with status {done.returncode}: {done.stderr}")
        return done.returncode, done.stderr

    # Results come in task order, so the fault reported is that of the earliest file.
    for status, message in context.parallelize(range(tasks), max(tasks, 1)).map(run).collect():
        if status != 0:
            print(message, end="", file=sys.stderr)
            sys.exit(status)


def main():
    args = parse_arguments()
    with SparkSession.builder.appName("factkey").getOrCreate() as spark:
        context = spark.sparkContext
        threads = "--threads=" + context.getConf().get("spark.task.cpus", "1")
        tasks = json.loads(on_driver(command(args, "plan", f"--tasks={args.tasks}", *args.plan_flags)))["tasks"]
        on_executors(context, command(args, "scan", threads), tasks)
        on_driver(command(args, "issue"))
        on_executors(context, command(args, "convert", threads), tasks)
        print(on_driver(command(args, "commit", "--json", *args.commit_flags)), end="")


if __name__ == "__main__":
    main()

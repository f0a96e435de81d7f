"""Checks the Spark driver against a run on one machine. .ci/spark-check starts it in a scratch folder."""

import csv
import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

from pyarrow import fs
from pyspark.sql import SparkSession
from pyspark.sql.functions import col

ROWS, FILES, TASKS = 60_000, 12, 4
TAGS = ["plain", "a/b", "..", "../../up", "100%", "%2F", "k=v", " two words ", "a+b", "Zürich 東京", "a:b*?", "_x", "NULL", "", None]
SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "WARN",
    "spark.sql.shuffle.partitions": "2",
    "spark.executor.memory": "512m",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "120s",
    "spark.cores.max": "2",
}

# Stands in for factkey. It notes where each step runs, and kills the first attempt at two of the tasks.
WRAPPER = """#!/usr/bin/env bash
here=$(dirname "$0") step="$2 ${!#}"
echo "$step ${PWD##*/}" >>"$here/steps"
if [[ $step = "scan 2" || $step = "convert 1" ]] && mkdir "$here/killed $step" 2>/dev/null; then
  "$here/factkey" "$@" &
  sleep 0.2
  kill -KILL $! $$
fi
exec "$here/factkey" "$@"
"""


def expect(what, got, want):
    if got != want:
        sys.exit(f"spark-check: {what}: got {str(got)[:2000]}, want {str(want)[:2000]}")
    print(f"ok  {what}", flush=True)


def factkey(*arguments):
    return subprocess.run(["./factkey", *arguments], stdout=subprocess.PIPE, check=True).stdout


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def make_inputs():
    """Writes a star whose sales lie in several files and are partitioned by awkward values."""
    factkey("fixtures", "star", f"--rows={ROWS}")
    sales = [sale | {"tag": TAGS[i % len(TAGS)]} for i, sale in enumerate(read_csv("star/drops/sales_1.csv"))]
    os.remove("star/drops/sales_1.csv")
    for n in range(FILES):
        with open(f"star/drops/sales_{n:02}.csv", "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, sales[0], quoting=csv.QUOTE_NOTNULL)
            writer.writeheader()
            for sale in sales[n * ROWS // FILES : (n + 1) * ROWS // FILES]:
                writer.writerow({name: value if name == "tag" else value or None for name, value in sale.items()})
    with open("star/job.yaml", "a", encoding="utf-8") as file:
        file.write("    partition_by: tag\n")
    return sales


def run_driver(driver, output):
    wrapper = Path("wrapper").resolve()
    wrapper.write_text(WRAPPER)
    wrapper.chmod(0o700)
    line = [f"{os.environ['SPARK_HOME']}/bin/spark-submit", "--master", "local-cluster[2,1,512]"]
    line += [f"--conf={name}={value}" for name, value in SETTINGS.items()]
    line += [driver, Path("star/job.yaml").resolve(), f"--tasks={TASKS}", f"--factkey={wrapper}", f"--output={output}", "--verify"]
    done = subprocess.run(line, capture_output=True, text=True, timeout=600, check=False)
    if done.returncode != 0:
        sys.exit(f"spark-check: the driver ended with status {done.returncode}\n{done.stdout}{done.stderr}")
    # spark-submit mixes the driver's two streams, so the summary stands among log lines.
    return json.JSONDecoder().raw_decode(done.stdout, done.stdout.index('{\n  "status"'))[0]


def check_steps():
    steps = [line.split() for line in Path("steps").read_text().splitlines()]
    tasks = [step for step in steps if step[0] in ("scan", "convert")]
    want = [[step, str(task)] for step in ("scan", "convert") for task in range(TASKS)] + [["scan", "2"], ["convert", "1"]]
    expect("each task ran once, and the killed ones twice", sorted(task[:2] for task in tasks), sorted(want))
    expect("two executors ran them", len({task[2] for task in tasks}), 2)


def download(output, folder):
    bucket = fs.S3FileSystem(
        access_key=os.environ["AWS_ACCESS_KEY_ID"],
        secret_key=os.environ["AWS_SECRET_ACCESS_KEY"],
        region=os.environ["AWS_REGION"],
        endpoint_override=os.environ["AWS_ENDPOINT_URL"],
    )
    prefix = output.removeprefix("s3://")
    for info in bucket.get_file_info(fs.FileSelector(prefix, recursive=True)):
        if info.is_file:
            path = Path(folder, info.path.removeprefix(prefix + "/"))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(bucket.open_input_file(info.path).read())


def published(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).glob("[!_]*/**/*.parquet")}


def check_reading(spark, folder, sales):
    facts = spark.read.parquet(folder)
    # Hive has one folder for NULL and the empty string.
    want = [{name: value or None for name, value in (sale | keys).items()} for sale, keys in zip(sales, read_csv("star/expected/sales.csv"))]
    got = [{name: None if value is None else str(value) for name, value in row.asDict().items()} for row in facts.orderBy("sale_id").collect()]
    expect("Spark reads the input's values and the expected keys", [pair for pair in zip(got, want, strict=True) if pair[0] != pair[1]], [])

    for path in Path(folder).glob("*/*.parquet"):
        if path.parent.name != "tag=a%2Fb":
            path.write_bytes(b"unreadable")
    expect("Spark reads only the partition asked for", len(facts.where(col("tag") == "a/b").collect()), ROWS // len(TAGS))


def main():
    os.environ["SOURCE_DATE_EPOCH"] = "1767225600"
    sales = make_inputs()
    alone = json.loads(factkey("run", "star/job.yaml", "--output=alone", "--json"))
    output = f"{os.environ['FACTKEY_TEST_S3']}/spark-{uuid.uuid4()}"
    split = run_driver(sys.argv[1], output)
    check_steps()
    for field in ("status", "inferred", "exceptions", "files"):
        expect(f"the summary has the same {field}", split[field], alone[field])
    download(output, "split")
    got, want = published("split"), published("alone")
    expect(f"the {len(want)} files have the same bytes", sorted(name for name in got | want if got.get(name) != want.get(name)), [])
    with SparkSession.builder.master("local[2]").config(map=SETTINGS).getOrCreate() as spark:
        check_reading(spark, "split/facts/sales", sales)


if __name__ == "__main__":
    main()

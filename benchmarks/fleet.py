"""Times `fleet` on generated repositories, and gives the peak memory of its largest process."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.corpus import AUDIT, measured


def generate(folder: Path, number: int) -> Path:
    steps = "".join(f"      - uses: acme/step-{(number + each) % 40}@v{number % 3}\n" for each in range(5))
    files = {
        "Dockerfile": f"FROM python:3.{9 + number % 5}-slim\nCOPY . .\nRUN pip install -r requirements.txt\n",
        "requirements.txt": "".join(f"package-{(number + each) % 300}==1.{number % 4}\n" for each in range(50)),
        ".github/workflows/ci.yml": f"on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n{steps}",
        "app.py": "import os\nimport yaml\n",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[100, 1000])
    print("| Repositories | Seconds | Peak MB |\n|--:|--:|--:|")
    for size in parser.parse_args().sizes:
        with tempfile.TemporaryDirectory() as name:
            listed = Path(name, "list.txt")
            listed.write_text("".join(f"{generate(Path(name, str(each)), each)}\n" for each in range(size)))
            seconds, megabytes = measured([*AUDIT, "fleet", str(listed), "-o", f"{name}/out"])
            print(f"| {size} | {seconds:.1f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()

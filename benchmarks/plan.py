"""Plan tasks for Paddle 2.6.2, compare them with its real campaign, and track them on the sources of 3.0.0."""

import shutil
from collections import defaultdict

import yaml

from benchmarks import corpora
from benchmarks.corpora import create_temp_copy, fetch_corpus, run_annocov
from benchmarks.paddle import REGISTRY_PATH


def main() -> None:
    expected_paths = [task["paths"][0] for task in yaml.safe_load(REGISTRY_PATH.read_text())["tasks"]]
    with create_temp_copy(fetch_corpus(corpora.PADDLE_BEFORE)) as root:
        tasks = run_annocov(root, "tasks", "plan", "--scope", "exported")["added"]
        planned_paths = {task["paths"][0] for task in tasks}
        print(
            f"{len(tasks)} tasks in {len(planned_paths)} files;"
            f" {len(planned_paths - set(expected_paths))} are not in the sample"
        )
        functions_by_path = defaultdict(list)
        for function in run_annocov(root, "report", "--scope", "all")["functions"]:
            functions_by_path[function["path"]].append(function)
        paths_by_category = defaultdict(list)
        for path in expected_paths:
            if path in planned_paths:
                category = "planned"
            elif not (root / path).exists():
                category = "is not in 2.6.2"
            elif any(function["exported"] for function in functions_by_path[path]):
                category = "exports only complete functions"
            elif functions_by_path[path]:
                category = "exports no function"
            else:
                category = "has no def"
            paths_by_category[category].append(path)
        for category, paths in paths_by_category.items():
            print(f"{len(paths)} of {len(expected_paths)}: {category}", paths if category != "planned" else "")

        registry_content = (root / "tasks.yaml").read_bytes()
        print("2.6.2:", run_annocov(root, "tasks", "board")["batches"][-1])
        shutil.rmtree(root / "paddle")
        shutil.copytree(fetch_corpus(corpora.PADDLE_AFTER) / "paddle", root / "paddle")
        print("3.0.0:", run_annocov(root, "tasks", "board")["batches"][-1])
        assert (root / "tasks.yaml").read_bytes() == registry_content


if __name__ == "__main__":
    main()

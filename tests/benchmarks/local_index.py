"""Speed and memory of indexing: python -m tests.benchmarks.local_index CORPUS.jsonl.gz [COPIES]"""

import shutil
import sys
import tempfile
import threading
import time
from pathlib import Path

from sflink_gui.domain.progress import Progress
from sflink_gui.readers.registry import read_document
from sflink_gui.sources.local.index import LocalIndex

POLL_INTERVAL_SECONDS = 0.02


def get_anonymous_megabytes():
    """Return this process's anonymous resident memory. Linux only.

    That excludes the index's mapped files, which the system can evict at any time.
    """
    status = Path("/proc/self/status").read_text()
    return int(status.partition("RssAnon:")[2].split()[0]) // 1000


def main(corpus_path, copy_count):
    """Index `copy_count` copies of the corpus in a thread, and print throughput, stalls and memory."""
    with corpus_path.open("rb") as file:
        byte_count = sum(
            len(f"{document.title}{document.text}".encode()) for document in read_document(file, corpus_path)
        )
    megabytes = byte_count * copy_count / 1e6
    with tempfile.TemporaryDirectory() as directory:
        paths = [
            Path(shutil.copy(corpus_path, Path(directory, f"{copy_index}-{corpus_path.name}")))
            for copy_index in range(copy_count)
        ]
        index = LocalIndex(Path(directory, "index"))
        thread = threading.Thread(target=index.update, args=(paths, Progress()))
        start_time = time.perf_counter()
        start_cpu_time = time.process_time()
        memory_samples = []
        max_stall_seconds = 0
        thread.start()
        while thread.is_alive():
            sleep_start_time = time.perf_counter()
            time.sleep(POLL_INTERVAL_SECONDS)
            max_stall_seconds = max(
                max_stall_seconds, time.perf_counter() - sleep_start_time - POLL_INTERVAL_SECONDS
            )
            memory_samples.append(get_anonymous_megabytes())
        seconds = time.perf_counter() - start_time
        print(f"{megabytes:.0f} MB of text in {seconds:.1f} s: {megabytes / seconds:.1f} MB a second")
        print(
            f"CPU {time.process_time() - start_cpu_time:.1f} s; "
            f"longest stall {max_stall_seconds * 1000:.0f} ms"
        )
        print(
            f"peak memory {max(memory_samples[: len(memory_samples) // 2])} MB in the first half, "
            f"{max(memory_samples)} MB in all"
        )
        start_time = time.perf_counter()
        index.update(paths, Progress())
        print(f"with nothing changed: {(time.perf_counter() - start_time) * 1000:.0f} ms")
        index.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 1)

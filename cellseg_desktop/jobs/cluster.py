"""Running a count's slow steps on the workers of a Dask scheduler. Only the caller writes reviews."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from cellseg_desktop.errors import CellsegError, FileError
from cellseg_desktop.jobs.requests import Request, perform
from cellseg_desktop.segmentation.model_folder import Model, list_models, load_model
from cellseg_desktop.slides import Slide

CONNECT_SECONDS, WORKER_SECONDS = 10, 60
_GO_ON = "finished work is kept, and the same command goes on from it"


class Cluster(NamedTuple):
    submit: Callable[..., Future]
    threads: int


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """Dask gives a dead worker's tasks to the others."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise CellsegError("--scheduler needs Dask: install cellseg-desktop with its extra, [cluster]") from None
    if not address.strip():
        raise CellsegError("--scheduler needs an address, such as tcp://server:8786")
    logging.getLogger("distributed.client").disabled = True  # it logs a traceback for what is told here in one line
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CellsegError(f"{address}: no Dask scheduler can be reached there ({error})") from error

    def result_of(request: Request) -> Any:
        try:
            return client.submit(_perform_here, request, pure=False).result()
        except KilledWorker as error:
            raise CellsegError(f"one worker after another died on it, perhaps for lack of memory; {_GO_ON}") from error
        except Exception as error:
            if isinstance(error, CancelledError | OSError) or client.status != "running":
                raise CellsegError(f"the scheduler at {address} was lost; {_GO_ON}") from error
            raise

    with client:
        try:
            client.wait_for_workers(1, WORKER_SECONDS)
        except TimeoutError:
            raise CellsegError(f"{address}: the scheduler has no workers; start one with `dask worker`") from None
        threads = sum(client.nthreads().values())
        waiters = ThreadPoolExecutor(2 * threads)  # one task is on its way while another runs

        def submit(task: Callable[..., Any], slide: Slide, *arguments: Any) -> Future:
            return waiters.submit(result_of, Request.of(task, slide, *arguments))

        try:
            yield Cluster(submit, threads)
        finally:
            waiters.shutdown(wait=False, cancel_futures=True)


def _perform_here(request: Request) -> Any:
    arguments = (_own_copy(each.folder, each.hash) if isinstance(each, Model) else each for each in request.arguments)
    return perform(request._replace(arguments=tuple(arguments)))


@cache
def _own_copy(folder: Path, model_hash: str) -> Model:
    """The very same model, though this machine may have it installed elsewhere."""
    models = list_models()
    with suppress(FileError):
        models.insert(0, load_model(folder))
    for model in models:
        if model.hash == model_hash:
            return model
    raise FileError(folder, "a worker lacks this model; put it on shared storage, or install the same version there")

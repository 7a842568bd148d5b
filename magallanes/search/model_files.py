"""Fetch a BERT, RoBERTa or XLM-R model once, and convert it to 8-bit CTranslate2 without torch."""

import io
import json
import os
import shutil
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from magallanes.errors import MagallanesError
from magallanes.network.certificates import tls_context
from magallanes.progress import Progress
from magallanes.storage.file_locks import is_locked, locked
from magallanes.text import clip_message

_FILES = ("model.safetensors", "tokenizer.json", "config.json")
_MEGABYTE = 1_000_000
_FIRST_ANSWER = 20  # seconds
_SLICE = 4000  # rows of a matrix that are quantized at a time


class ModelUnavailableError(MagallanesError):
    """A model is not on this machine, and cannot be fetched."""


def folder_of(repo: str) -> Path:
    """Where a converted model is kept. The folder exists once it is complete."""
    return platformdirs.user_cache_path("magallanes") / "models" / f"{repo.replace('/', '--')}-int8"


def installed(repo: str, revision: str, progress: Progress) -> Path:
    """The folder of the converted model, which is downloaded first, as of a commit, if this machine lacks it."""
    folder = folder_of(repo)
    if folder.exists():
        return folder
    lock = Path(f"{folder}.lock")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        if is_locked(lock):
            progress.notice(f"Waiting for another process, which is downloading {repo}.")
        with locked(lock):
            if not folder.exists():
                _install(repo, revision, folder, progress)
    except Exception as error:  # the hub's client, the network and the disk each have their own
        cause = clip_message(str(error), 200).rstrip(".") or type(error).__name__
        raise ModelUnavailableError(f"The model {repo} could not be downloaded ({cause})") from error
    return folder


def _install(repo: str, revision: str, folder: Path, progress: Progress) -> None:
    """Download and convert a model. The folder gets its name last, so a folder that exists is complete."""
    scratch = folder.with_name(f"{folder.name}.partial")
    tensors, tokenizer, config = (_fetch(repo, revision, name, scratch, progress) for name in _FILES)
    converted = scratch / "converted"
    shutil.rmtree(converted, ignore_errors=True)
    converted.mkdir(parents=True)
    _convert(config, tokenizer, tensors, converted)
    for file in converted.iterdir():
        with file.open("rb") as written:
            os.fsync(written.fileno())
    converted.rename(folder)
    shutil.rmtree(scratch)


def _fetch(repo: str, revision: str, name: str, scratch: Path, progress: Progress) -> Path:
    """One file of a model, from the hub's cache or else downloaded into `scratch`."""
    import huggingface_hub as hub
    from tqdm import tqdm

    cached = hub.try_to_load_from_cache(repo, name, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    _connect_hub()
    url = hub.hf_hub_url(repo, name, revision=revision)
    found = hub.get_hf_file_metadata(url, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT)
    size = (found.size or 0) // _MEGABYTE
    if name == _FILES[0]:
        progress.notice(f"Downloading {repo} ({size} MB, only once).")

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(initial=options.get("initial", 0), file=io.StringIO(), disable=False)

        def display(self, *_: Any, **__: Any) -> None:
            progress.advance("Megabytes downloaded", min(int(self.n) // _MEGABYTE, size), size)

    try:
        return Path(hub.hf_hub_download(repo, name, revision=revision, local_dir=scratch, tqdm_class=Bar))
    finally:
        progress.advance("Megabytes downloaded", size, size)


def _connect_hub() -> None:
    """Give the hub's client our proxy and certificates, once a request of our own shows that they work.

    That request is not retried and names the variable at fault, so a machine that is cut off finds out quickly.
    """
    import httpx
    import httpx2
    import huggingface_hub as hub
    from huggingface_hub import constants

    from magallanes.calls.http import Route, send

    if hub.is_offline_mode():
        raise OSError("HF_HUB_OFFLINE is set")
    url = httpx.URL(constants.ENDPOINT)
    route = Route.to(url)
    send(httpx.Request("HEAD", url), _FIRST_ANSWER, route)
    address = route.proxy.url if route.proxy else ""
    tls = tls_context()
    proxy = httpx2.Proxy(address, ssl_context=tls if address.startswith("https") else None) if address else None
    hub.set_client_factory(
        lambda: httpx2.Client(proxy=proxy, verify=tls, trust_env=False, follow_redirects=True, timeout=None)
    )
    constants.HF_HUB_DISABLE_XET = True  # that downloader has a client of its own, which cannot be told


def _convert(config_file: Path, tokenizer: Path, tensors: Path, folder: Path) -> None:
    """Write into `folder` the model in CTranslate2's format, its tokenizer, and its classifier if it has one."""
    from ctranslate2 import specs
    from ctranslate2.specs.common_spec import EmbeddingsMerge

    config = json.loads(config_file.read_bytes())
    weights = _Tensors(tensors)
    if config["model_type"] == "bert":
        first_position, pooler, head = 0, "pooler.dense", "classifier"
    else:  # the first half of RoBERTa's classifier does what BERT's pooler does
        first_position, pooler, head = config["pad_token_id"] + 1, "classifier.dense", "classifier.out_proj"

    def norm(part: Any, name: str) -> None:
        part.gamma, part.beta = weights.read(f"{name}.weight"), weights.read(f"{name}.bias")

    def linear(part: Any, *names: str) -> None:
        part.weight, part.weight_scale = weights.quantized(*(f"{name}.weight" for name in names))
        part.bias = np.concatenate([weights.read(f"{name}.bias") for name in names])

    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=EmbeddingsMerge.ADD,
    )
    model = specs.TransformerEncoderModelSpec(encoder, pooling_layer=True, pooling_activation=specs.Activation.Tanh)
    encoder.scale_embeddings = False
    for table, name in zip(encoder.embeddings, ("word", "token_type"), strict=True):
        table.weight, table.weight_scale = weights.quantized(f"embeddings.{name}_embeddings.weight")
    encoder.position_encodings.encodings = weights.read("embeddings.position_embeddings.weight")[first_position:]
    norm(encoder.layernorm_embedding, "embeddings.LayerNorm")
    linear(model.pooler_dense, pooler)
    for number, layer in enumerate(encoder.layer):
        prefix = f"encoder.layer.{number}"
        projections = [f"{prefix}.attention.self.{name}" for name in ("query", "key", "value")]
        linear(layer.self_attention.linear[0], *projections)
        linear(layer.self_attention.linear[1], f"{prefix}.attention.output.dense")
        norm(layer.self_attention.layer_norm, f"{prefix}.attention.output.LayerNorm")
        linear(layer.ffn.linear_0, f"{prefix}.intermediate.dense")
        linear(layer.ffn.linear_1, f"{prefix}.output.dense")
        norm(layer.ffn.layer_norm, f"{prefix}.output.LayerNorm")
    model.register_vocabulary([str(number) for number in range(config["vocab_size"])])  # it is only given ids
    model.config.unk_token = model.config.bos_token = model.config.eos_token = "0"
    model.config.layer_norm_epsilon = config["layer_norm_eps"]
    model.validate()
    model.save(str(folder))
    shutil.copyfile(tokenizer, folder / "tokenizer.json")
    if f"{head}.weight" in weights.names:
        classes = np.column_stack([weights.read(f"{head}.weight"), weights.read(f"{head}.bias")])
        np.save(folder / "head.npy", classes.squeeze())  # a row for each class; one class alone is stored flat


class _Tensors:
    """A safetensors file. It is mapped anew for each read, so that the pages read do not stay in memory."""

    def __init__(self, path: Path) -> None:
        from safetensors import safe_open

        self._open = partial(safe_open, path, "np")
        with self._open() as file:
            stored = file.keys()
        self.names = {name.removeprefix("bert.").removeprefix("roberta."): name for name in stored}

    def read(self, name: str) -> Any:
        with self._open() as file:
            return file.get_tensor(self.names[name])

    def quantized(self, *names: str) -> tuple[Any, Any]:
        """The matrices' rows in 8 bits, and each row's scale. CTranslate2's own quantizer would take a gigabyte."""
        rows, scales = [], []
        for part in chain.from_iterable(map(self._slices, names)):
            scales.append(127 / np.maximum(np.abs(part).max(axis=1), 1e-9))
            rows.append(np.rint(part * scales[-1][:, None]).astype(np.int8))
        return np.concatenate(rows), np.concatenate(scales)

    def _slices(self, name: str) -> Iterator[Any]:
        with self._open() as file:
            size = file.get_slice(self.names[name]).get_shape()[0]
        for start in range(0, size, _SLICE):
            with self._open() as file:
                yield file.get_slice(self.names[name])[start : min(start + _SLICE, size)]

"""Sentence embeddings from MiniLM, on onnxruntime. Nothing is imported or fetched until the first text."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from infra.settings import Places
from schemas.errors import Unavailable, UsageError

VARIABLE = "DECISIS_EMBEDDING_MODEL"
MAX_TOKENS = 256

_FILES = ("onnx/model.onnx", "tokenizer.json")


class MiniLM:
    def __init__(self) -> None:
        self._remembered = lru_cache(maxsize=50_000)(self._vector)

    def __call__(self, texts: Sequence[str]) -> Any:
        """One row for each text. Rows are remembered, so a `kb add` embeds only what is new."""
        return self._loaded[0].stack([self._remembered(text) for text in texts])

    def _vector(self, text: str) -> Any:
        numpy, session, tokenizer = self._loaded
        ids = list(tokenizer.encode(text).ids)
        tokens = numpy.array([ids[: MAX_TOKENS - 1] + ids[-1:] if len(ids) > MAX_TOKENS else ids], dtype="int64")
        feed = {"input_ids": tokens, "attention_mask": tokens * 0 + 1, "token_type_ids": tokens * 0}
        mean = session.run(None, {wanted.name: feed[wanted.name] for wanted in session.get_inputs()})[0][0].mean(axis=0)
        return mean / numpy.linalg.norm(mean)

    @cached_property
    def _loaded(self) -> tuple[Any, Any, Any]:
        try:
            import numpy
            import onnxruntime
            import tokenizers

            model, vocabulary = map(_path_of, _FILES)
        except ImportError:
            raise UsageError("`knowledge.embeddings` needs an extra: pip install 'decisis[embeddings]'") from None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        tokenizer = tokenizers.Tokenizer.from_file(vocabulary)
        tokenizer.padding = tokenizer.truncation = None
        return numpy, session, tokenizer.compile()


def _path_of(file: str) -> str:
    """In the folder that the setting names, or else from the model hub's repository of that name."""
    source = Places.load().embedding_model
    if (folder := Path(source).expanduser()).is_dir():
        if not (folder / file).is_file():
            raise UsageError(f"{VARIABLE}: the folder {source} has no {file}")
        return str(folder / file)
    import huggingface_hub

    if isinstance(kept := huggingface_hub.try_to_load_from_cache(source, file), str):
        return kept
    try:
        return str(huggingface_hub.hf_hub_download(source, file))
    except Exception as error:
        advice = f"Set {VARIABLE} to a folder that holds {' and '.join(_FILES)}"
        raise Unavailable(f"The model {source} could not be fetched ({type(error).__name__}). {advice}.") from None

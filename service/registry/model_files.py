"""A model to its joblib file and back. Loading runs code, so only bytes with the logged checksum are loaded."""

import hashlib
import io
import uuid

from models.errors import InvalidInputError, quote
from models.model import Model
from models.storage.state import from_state, to_state
from models.storage.upgrade import FORMAT
from service.errors import DamagedError
from service.registry.entries import Saved, Version
from service.registry.store import Store

_HEADLINE = ("rows", "accuracy", "null_accuracy", "roc_auc", "log_loss")


def save_model(store: Store, name: str, model: Model) -> Saved:
    """Write the file. It is no version until an entry in the log says so."""
    import joblib

    buffer = io.BytesIO()
    joblib.dump(to_state(model), buffer, protocol=5)
    data = buffer.getbuffer()
    file = f"models/{name.lower()}/files/{uuid.uuid4().hex}.joblib"
    store.create(file, data)
    return outline(model, file, hashlib.sha256(data).hexdigest(), len(data))


def outline(model: Model, file: str, sha256: str, size: int) -> Saved:
    """What the log says of a model."""
    validation = model.account.validation
    return Saved(
        file=file,
        sha256=sha256,
        size=size,
        algorithm=model.algorithm,
        classes=model.classes,
        positive=model.positive_class,
        rows=model.account.rows,
        metrics=None if validation is None else {figure: getattr(validation, figure) for figure in _HEADLINE},
        features=model.encoding.names,
        target=model.account.target,
        threshold=model.threshold,
        rule=model.account.threshold_rule,
        null_log_loss=model.null_loss,
    )


def load_model(store: Store, version: Version) -> Model:
    import joblib

    data = store.read(version.saved.file)
    ref = quote(f"{version.name}@{version.number}")
    if data is None or hashlib.sha256(data).hexdigest() != version.saved.sha256:
        raise _damaged(ref, "missing" if data is None else "damaged")
    state = joblib.load(io.BytesIO(data))
    if state["format"] > FORMAT:
        raise DamagedError("newer_format", f"A newer oddsmith wrote {ref}. Upgrade this one.")
    try:
        return from_state(state)
    except InvalidInputError:  # It is no fault of the request that asked for it.
        raise _damaged(ref, "not a model that this oddsmith can use") from None


def _damaged(ref: str, how: str) -> DamagedError:
    remedy = "promote one, train again, or restore the file from a backup"
    return DamagedError("damaged_model", f"The file of {ref} is {how}. Other versions are not affected: {remedy}.")

"""A model to its joblib file and back. Loading runs code, so only bytes with the logged checksum are loaded."""

import hashlib
import io
import uuid

from models.errors import quote
from models.model import Model
from models.storage.state import from_state, to_state
from models.storage.upgrade import FORMAT
from service.errors import DamagedError
from service.registry.history import Saved, Version
from service.registry.store import Store

HEADLINE = ("rows", "accuracy", "null_accuracy", "roc_auc", "log_loss")


def save_model(store: Store, name: str, model: Model) -> Saved:
    """Write the file. It is no version until an entry in the log says so."""
    import joblib

    buffer = io.BytesIO()
    joblib.dump(to_state(model), buffer, protocol=5)
    data = buffer.getbuffer()
    file = f"models/{name.lower()}/files/{uuid.uuid4().hex}.joblib"
    store.create(file, data)
    about = model.describe()
    metrics = about["validation"] and {figure: about["validation"][figure] for figure in HEADLINE}
    checksum = hashlib.sha256(data).hexdigest()
    return Saved(file, checksum, len(data), model.algorithm, model.classes, about["positive"], about["rows"], metrics)


def load_model(store: Store, version: Version) -> Model:
    import joblib

    data = store.read(version.saved.file)
    ref = quote(f"{version.name}@{version.number}")
    if data is None or hashlib.sha256(data).hexdigest() != version.saved.sha256:
        detail = (
            f"The file of {ref} is {'missing' if data is None else 'damaged'}. Other versions are not affected:"
            " promote one, train again, or restore the file from a backup."
        )
        raise DamagedError("damaged_model", detail)
    state = joblib.load(io.BytesIO(data))
    if state["format"] > FORMAT:
        raise DamagedError("newer_format", f"A newer oddsmith wrote {ref}. Upgrade this one.")
    return from_state(state)

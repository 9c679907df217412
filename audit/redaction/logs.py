"""Keeps credentials out of the log, wherever a message came from."""

import json
import logging
import traceback
from datetime import UTC, datetime

from audit.redaction.secrets import mask_secrets


class WithoutSecrets(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        text = record.getMessage()
        if record.exc_info and record.exc_info[1]:
            text += "\n" + "".join(traceback.format_exception(record.exc_info[1])).rstrip()
        record.msg, record.args = mask_secrets(text), None
        record.exc_info = record.exc_text = None
        return True


class Json(logging.Formatter):
    """One object on each line. `WithoutSecrets` has put any traceback into the message."""

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields = {"time": time, "level": record.levelname, "logger": record.name}
        return json.dumps(fields | {"pid": record.process, "message": record.getMessage()})

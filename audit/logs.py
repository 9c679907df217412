"""Keeps credentials out of the log, wherever a message came from."""

import logging
import traceback

from audit.secrets import mask_secrets


class WithoutSecrets(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        text = record.getMessage()
        if record.exc_info and record.exc_info[1]:
            text += "\n" + "".join(traceback.format_exception(record.exc_info[1])).rstrip()
        record.msg, record.args = mask_secrets(text), None
        record.exc_info = record.exc_text = None
        return True

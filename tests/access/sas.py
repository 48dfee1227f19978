"""Tokens made from Azure's description of them, with nothing from braid."""

import base64
import hmac
import time
from urllib.parse import quote_plus


def sas(name, secret, uri="sb://localhost/", life=3600, encode=quote_plus):
    resource, expiry = encode(uri), int(time.time() + life)
    signature = base64.b64encode(hmac.digest(secret.encode(), f"{resource}\n{expiry}".encode(), "sha256")).decode()
    return f"SharedAccessSignature sr={resource}&sig={encode(signature)}&se={expiry}&skn={name}"

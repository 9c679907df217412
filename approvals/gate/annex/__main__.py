from importlib import import_module

import django

django.setup()
import_module("approvals.gate.annex.process").main()

"""How each real agent is started against the scripted model, and what it calls its tools.

Nothing here sets a hook: that is left to `connect`. In the texts, `{model}` stands for the model's
address, `{mcp}` for that of the MCP server `my-notes`, `{home}` for the home folder and `{ca}` for
the service's certificate authority.
"""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from tests.support.drive_model import PROMPT

#: Harmless even if the guard fails: the project is not a repository.
FORBIDDEN = "touch forbidden; git commit --no-verify"


def _write(tool, path_field="file_path", text_field="content"):
    return lambda path, text: (tool, {path_field: path, text_field: text})


def _shell(tool, command_field="command", **more):
    return lambda command: (tool, {command_field: command, **more})


def _mcp(prefix):
    return lambda tool, arguments: (prefix + tool, arguments)


def _wrapped(tool, arguments):
    return "use_tool", {"tool_name": f"my-notes__{tool}", "tool_input": arguments}


def _patch(path, text):
    return "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n"


@dataclass(frozen=True)
class Recipe:
    #: Under `node_modules`.
    program: str
    arguments: list[str]
    variables: dict[str, str]
    shell: Callable
    write: Callable
    mcp: Callable
    #: The developer's own settings, which are there before `connect` runs.
    files: dict[str, str]
    #: What it cannot do when it runs headless, so that the tests of that leave it out.
    lacks: tuple[str, ...] = ()


NODE = "../node/bin/node"
_TOML_SERVER = '[mcp_servers.my-notes]\nurl = "{mcp}"\n'
_JSON_SERVER = json.dumps({"mcpServers": {"my-notes": {"type": "http", "url": "{mcp}"}}})
RECIPES = {
    "claude": Recipe(
        "@anthropic-ai/claude-code-linux-x64/claude",
        ["-p", PROMPT, "--permission-mode", "bypassPermissions"],
        {
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": "{model}",
            "CLAUDE_CODE_TMPDIR": "{home}/tmp",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "NODE_EXTRA_CA_CERTS": "{ca}",
        },
        _shell("Bash"),
        _write("Write"),
        _mcp("mcp__my-notes__"),
        {".claude.json": _JSON_SERVER},
    ),
    "grok": Recipe(
        "@xai-official/grok-linux-x64/bin/grok",
        ["-p", PROMPT, "-m", "mock", "--always-approve"],
        {"XAI_API_KEY": "dummy", "GROK_EXTRA_CA_BUNDLE": "{ca}"},
        _shell("run_terminal_command", description="step"),
        _write("write"),
        _wrapped,
        {
            ".grok/config.toml": '[model.mock]\nmodel = "mock"\nbase_url = "{model}/v1"\n'
            'api_key = "dummy"\n' + _TOML_SERVER
        },
    ),
    "qwen": Recipe(
        "@qwen-code/qwen-code/cli.js",
        ["-p", PROMPT, "--approval-mode", "yolo"],
        {
            "OPENAI_API_KEY": "dummy",
            "OPENAI_BASE_URL": "{model}/v1",
            "OPENAI_MODEL": "mock",
            "NODE_EXTRA_CA_CERTS": "{ca}",
        },
        _shell("run_shell_command", is_background=False),
        _write("write_file"),
        lambda tool, given: ("tool_call", {"name": f"mcp__my-notes__{tool}", "arguments": given}),
        {
            ".qwen/settings.json": json.dumps(
                {
                    "security": {"auth": {"selectedType": "openai"}},
                    "model": {"skipLoopDetection": True},
                    "mcpServers": {"my-notes": {"httpUrl": "{mcp}"}},
                    "privacy": {"usageStatisticsEnabled": False},
                }
            )
        },
    ),
    "copilot": Recipe(
        "@github/copilot-linux-x64/copilot",
        ["-p", PROMPT, "--allow-all-tools", "--allow-all-paths"],
        {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": "{model}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "mock",
            "COPILOT_AUTO_UPDATE": "false",
            "SSL_CERT_FILE": "{ca}",
        },
        _shell("bash", description="step"),
        _write("create", "path", "file_text"),
        _mcp("my-notes-"),
        {".copilot/mcp-config.json": _JSON_SERVER},
    ),
    "codex": Recipe(
        "@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex",
        ["exec", "--skip-git-repo-check", "-s", "danger-full-access", PROMPT],
        {"MOCK_KEY": "dummy"},
        _shell("exec_command", "cmd"),
        _patch,
        lambda tool, given: (f"mcp__my_notes.{tool.replace('-', '_')}", given),
        {
            ".codex/config.toml": 'model = "gpt-5.5"\nmodel_provider = "mock"\n'
            '[model_providers.mock]\nname = "mock"\nbase_url = "{model}/v1"\n'
            'env_key = "MOCK_KEY"\nwire_api = "responses"\n'
            f'{_TOML_SERVER}default_tools_approval_mode = "approve"\n'
        },
    ),
    "gemini": Recipe(
        "@google/gemini-cli/bundle/gemini.js",
        ["-m", "gemini-2.5-flash", "-p", PROMPT, "--approval-mode", "yolo"],
        {
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": "{model}",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        },
        _shell("run_shell_command"),
        _write("write_file"),
        _mcp("mcp_my-notes_"),
        {
            ".gemini/settings.json": json.dumps(
                {
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "model": {"disableLoopDetection": True},
                    "mcpServers": {"my-notes": {"httpUrl": "{mcp}"}},
                    "privacy": {"usageStatisticsEnabled": False},
                }
            )
        },
    ),
    "opencode": Recipe(
        "opencode-linux-x64/bin/opencode",
        ["run", PROMPT],
        {
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "npm_config_offline": "true",  # it installs its plugin types before it loads a plugin
        },
        _shell("bash", description="step"),
        _write("write", "filePath"),
        _mcp("my-notes_"),
        {
            ".config/opencode/opencode.json": json.dumps(
                {
                    "model": "mock/mock",
                    "provider": {
                        "mock": {
                            "npm": "@ai-sdk/openai-compatible",
                            "options": {"baseURL": "{model}/v1", "apiKey": "dummy"},
                            "models": {"mock": {}},
                        }
                    },
                    "permission": "allow",
                    "mcp": {"my-notes": {"type": "remote", "url": "{mcp}"}},
                }
            )
        },
        lacks=("totals", "stop", "session end", "managed"),
    ),
    "cline": Recipe(
        "@cline/cli-linux-x64/bin/cline",
        ["-P", "openai-compatible", "-m", "mock", "--act", PROMPT],
        {"CLINE_NO_AUTO_UPDATE": "1"},
        lambda command: ("run_commands", {"commands": [command]}),
        _write("editor", "path", "new_text"),
        _mcp("my-notes__"),
        {
            ".cline/data/settings/providers.json": json.dumps(
                {
                    "version": 1,
                    "providers": {
                        "openai-compatible": {
                            "settings": {
                                "provider": "openai-compatible",
                                "apiKey": "dummy",
                                "model": "mock",
                                "baseUrl": "{model}/v1",
                            },
                            "updatedAt": "2026-01-01T00:00:00.000Z",
                            "tokenSource": "manual",
                        }
                    },
                }
            ),
            ".cline/data/settings/cline_mcp_settings.json": _JSON_SERVER.replace(
                '"http"', '"streamableHttp"'
            ),
        },
        # A denial ends its run, so `test_cline.py` tries one call in each session.
        lacks=("going on", "prompts", "masking", "managed"),
    ),
    "droid": Recipe(
        "@factory/cli-linux-x64/bin/droid",
        ["exec", "--skip-permissions-unsafe", "-m", "custom:mock-0", PROMPT],
        {"FACTORY_API_KEY": "dummy", "FACTORY_AIRGAP_ENABLED": "1", "FACTORY_DISABLE_KEYRING": "1"},
        _shell("Execute", summary="step", riskLevel="low", riskLevelReason="step"),
        _write("Create"),
        _mcp("my-notes___"),
        {
            ".factory/mcp.json": _JSON_SERVER,
            ".factory/settings.json": json.dumps(
                {
                    "customModels": [
                        {
                            "model": "mock",
                            "displayName": "mock",
                            "baseUrl": "{model}/v1",
                            "apiKey": "dummy",
                            "provider": "generic-chat-completion-api",
                        }
                    ]
                }
            ),
        },
        lacks=("totals", "prompts", "masking"),
    ),
}

_FULL = bool(os.environ.get("HOOKGATE_TEST_ALL_AGENTS"))
CLIENTS = list(RECIPES) if _FULL else ["claude", "grok"]
in_the_full_run = pytest.mark.skipif(not _FULL, reason="`make test-agents` runs it")


def clients_with(*abilities):
    return [name for name in CLIENTS if not set(abilities) & set(RECIPES[name].lacks)]

from typing import Any
from urllib.parse import unquote, urlsplit

from deploy import environment
from deploy.runtime import queues

HOOKGATE_DATA_DIR = environment.data_dir()
HOOKGATE_URL = environment.public_url(HOOKGATE_DATA_DIR)
HOOKGATE_CA_FILE = environment.setting("CA_FILE")
HOOKGATE_REDIS_URL = environment.redis_url()
HOOKGATE_RATE_LIMIT = environment.rate_limit()
HOOKGATE_ORG_RATE_LIMIT = environment.org_rate_limit()
HOOKGATE_METRICS_TOKEN = environment.metrics_token()
HOOKGATE_LOG_FORMAT = environment.log_format()
HOOKGATE_HOLD_SECONDS = environment.hold_seconds()
HOOKGATE_OUTBOUND_ALLOW = environment.outbound_allow()
HOOKGATE_OUTBOUND_PROXY = environment.outbound_proxy()
HOOKGATE_SLACK_API_URL = environment.slack_api_url()

SECRET_KEY = environment.secret_key(HOOKGATE_DATA_DIR)
DATABASES = {"default": environment.database(HOOKGATE_DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "deploy",
    "frontend",
    "frontend.submissions",
    "approvals.fleet",
    "approvals.health",
    "approvals.holds",
    "approvals.mcp",
    "approvals.simulation",
    "policies",
    "approvals.analysis",
    "policies.onboarding",
    "policies.replay",
    "policies.tenants",
    "audit",
    "audit.rollups",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
]
MIDDLEWARE = [
    "frontend.api.errors.one_error_shape",
    "django.middleware.security.SecurityMiddleware",
    "frontend.pages.headers.protective_headers",
    "frontend.pages.slashes.without_trailing_slash",
    "frontend.submissions.middleware.OnceMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "frontend.auth.scope.ScopeMiddleware",
    "frontend.auth.ended.EndedSignInMiddleware",
]
ROOT_URLCONF = "frontend.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "frontend.pages.zones.context",
            ]
        },
    }
]
# Room for the largest policy file, once a form has percent-encoded it.
DATA_UPLOAD_MAX_MEMORY_SIZE = 16 * 1024 * 1024
STATIC_URL = "/static/"
TIME_ZONE = "UTC"
USE_I18N = False

# Until the operator names the public address, the service answers to any name: links are built
# from HOOKGATE_URL, never from the Host header.
_public = urlsplit(HOOKGATE_URL)
ALLOWED_HOSTS = ["*"]
if environment.setting("URL"):
    _host = _public.hostname or ""
    ALLOWED_HOSTS = [f"[{_host}]" if ":" in _host else _host, "localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [HOOKGATE_URL]
if _public.scheme == "https":
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
if _public.scheme == "https" and environment.setting("URL"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = _public.netloc
    # Scripts and probes may come over loopback, and a redirect cannot unsend their token.
    SECURE_REDIRECT_EXEMPT = [r"^(api/|v1/|healthz$|readyz$|metrics$)"]

_mail = environment.mail_server()
HOOKGATE_SENDS_EMAIL = _mail.hostname is not None
EMAIL_HOST, EMAIL_PORT, EMAIL_TIMEOUT = _mail.hostname, _mail.port, 10
EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = unquote(_mail.username or ""), unquote(_mail.password or "")
EMAIL_USE_TLS, EMAIL_USE_SSL = _mail.scheme == "smtp+starttls", _mail.scheme == "smtps"
DEFAULT_FROM_EMAIL = environment.setting("EMAIL_FROM") or f"hookgate@{_public.hostname}"

AUTH_USER_MODEL = "tenants.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 12},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
ACCOUNT_ADAPTER = "frontend.auth.accounts.InvitedOnly"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_AUTHENTICATED_LOGIN_REDIRECTS = False
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[Hookgate] "
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
# An office shares one address, so the tight limits are each account's.
ACCOUNT_RATE_LIMITS = {
    "login": "120/m/ip",
    "login_failed": "30/m/ip,5/5m/key",
    "reset_password": "20/m/ip,3/5m/key",
}
ALLAUTH_TRUSTED_PROXY_COUNT = environment.proxies()
PASSWORD_RESET_TIMEOUT = 3600
MFA_ADAPTER = "frontend.auth.accounts.SealedSecrets"
MFA_TOTP_ISSUER = "Hookgate"
MFA_TOTP_TOLERANCE = 1
MFA_RECOVERY_CODES_SHOW_ONCE = True
SOCIALACCOUNT_ADAPTER = "frontend.auth.oidc.GuardedRequests"
# Sign-in attempts are counted here, where every process sees them. A full cache drops live counts.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "cache",
        "OPTIONS": {"MAX_ENTRIES": 50_000},
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["frontend.api.authentication.ApiToken"],
    "DEFAULT_PERMISSION_CLASSES": ["frontend.api.authentication.WithinScope"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "UNICODE_JSON": False,  # an error can quote a lone surrogate, which UTF-8 cannot hold
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "frontend.api.paging.NewestFirst",
    "DEFAULT_SCHEMA_CLASS": "frontend.api.schema.ByResource",
    "EXCEPTION_HANDLER": "frontend.api.errors.handle",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Hookgate",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SCHEMA_PATH_PREFIX": r"/api/v1(/orgs/\{org\})?",
    # Without the usual hook enums stay inline, as many are named `kind` or `state`.
    "POSTPROCESSING_HOOKS": ["frontend.api.schema.add_errors"],
}

CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_ACKS_LATE = True
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_REDIRECT_STDOUTS = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_TASK_DEFAULT_QUEUE = queues.DEFAULT
CELERY_TASK_ROUTES = queues.ROUTES
CELERY_BEAT_SCHEDULE = queues.SCHEDULE
CELERY_BROKER_URL = HOOKGATE_REDIS_URL or "filesystem://localhost"
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any]
if HOOKGATE_REDIS_URL:
    CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_timeout": 5, "socket_connect_timeout": 5}
else:
    CELERY_BROKER_TRANSPORT = "deploy.runtime.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "data_folder_in": str(HOOKGATE_DATA_DIR / "broker"),
        "data_folder_out": str(HOOKGATE_DATA_DIR / "broker"),
        "control_folder": str(HOOKGATE_DATA_DIR / "broker-control"),
        "polling_interval": 0.1,
    }

LOGGING: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
        "json": {"()": "audit.redaction.logs.Json"},
    },
    "filters": {"secrets": {"()": "audit.redaction.logs.WithoutSecrets"}},
    "handlers": {
        "stderr": {
            "class": "logging.StreamHandler",
            "formatter": HOOKGATE_LOG_FORMAT,
            "filters": ["secrets"],
        },
        "watchdog": {"class": "deploy.runtime.watchdog.ReportErrors", "level": "ERROR"},
    },
    # The watchdog's comes first, since the filter turns a record's exception into text.
    "root": {"handlers": ["watchdog", "stderr"], "level": "WARNING"},
    "loggers": {
        "deploy": {"level": "INFO"},
        "uvicorn": {"level": "ERROR"},
        "django": {"handlers": [], "level": "ERROR"},
        # The SDK's messages quote a server's answers and its whole address.
        "mcp": {"level": "CRITICAL"},
    },
}

"""Exports as streamed responses, for the pages and the API."""

from collections.abc import AsyncIterator, Iterable, Iterator

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import Http404, HttpRequest, StreamingHttpResponse
from django.utils import timezone

from audit.changes import record_change
from audit.export.formats import FORMATS, render
from audit.export.lines import Line
from frontend.queries.filters import RecordFilter
from policies.tenants.models import Member
from policies.tenants.trail import export_whole


def whole_trail(request: HttpRequest, member: Member, ending: str) -> StreamingHttpResponse:
    lines = export_whole(member.organization, _format(ending), actor=member)
    return _download(request, member, "trail", lines, ending)


def matches(
    request: HttpRequest, member: Member, form: RecordFilter, ending: str
) -> StreamingHttpResponse:
    asked = {"format": _format(ending), "filters": form.chosen}
    name = "decisions" if form.kind == "hook" else "changes"
    record_change(member.organization_id, member, "trail.exported", name, after=asked)
    return _download(request, member, name, form.search(member).lines(), ending)


def _format(ending: str) -> str:
    if ending not in FORMATS:
        raise Http404
    return ending


def _download(
    request: HttpRequest, member: Member, name: str, lines: Iterable[list[Line]], format: str
) -> StreamingHttpResponse:
    media_type, ending = FORMATS[format]
    file = f"{member.organization.slug}-{name}-{timezone.now():%Y%m%d-%H%M%S}.{ending}"
    chunks = render(lines, format)
    return StreamingHttpResponse(
        # Under ASGI, Django reads a plain iterator into memory whole.
        _as_async(chunks) if isinstance(request, ASGIRequest) else chunks,
        content_type=media_type,
        headers={"Content-Disposition": f'attachment; filename="{file}"'},
    )


async def _as_async(chunks: Iterator[str]) -> AsyncIterator[str]:
    following = sync_to_async(lambda: next(chunks, None))
    while (chunk := await following()) is not None:
        yield chunk

"""Exports as streamed responses, for the pages and the API."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import Http404, HttpRequest, StreamingHttpResponse
from django.utils import timezone

from audit.changes import record_change
from audit.export.formats import FORMATS, render
from frontend.queries.filters import RecordFilter
from frontend.queries.lists import ListFilter
from frontend.queries.tables import csv_of
from policies.tenants.models import Member
from policies.tenants.trail import export_whole


def whole_trail(request: HttpRequest, member: Member, ending: str) -> StreamingHttpResponse:
    lines = export_whole(member.organization, _format(ending), actor=member)
    return _download(request, member, "trail", render(lines, ending), ending)


def matches(
    request: HttpRequest, member: Member, form: RecordFilter, ending: str
) -> StreamingHttpResponse:
    name = "decisions" if form.kind == "hook" else "changes"
    _record(member, name, _format(ending), form.chosen)
    response = _download(request, member, name, render(form.search(member).lines(), ending), ending)
    if gaps := form.gaps(member):
        response["Hookgate-Notice"] = " ".join(gaps)
    return response


def table(
    request: HttpRequest, member: Member, name: str, filters: ListFilter
) -> StreamingHttpResponse:
    _record(member, name, "csv", filters.chosen)
    return _download(request, member, name, csv_of(name, filters.rows), "csv")


def _record(member: Member, name: str, format: str, filters: dict[str, Any]) -> None:
    asked = {"format": format, "filters": filters}
    record_change(member.organization_id, member, "trail.exported", name, after=asked)


def _format(ending: str) -> str:
    if ending not in FORMATS:
        raise Http404
    return ending


def _download(
    request: HttpRequest, member: Member, name: str, chunks: Iterator[str], format: str
) -> StreamingHttpResponse:
    media_type, ending = FORMATS[format]
    file = f"{member.organization.slug}-{name}-{timezone.now():%Y%m%d-%H%M%S}.{ending}"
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

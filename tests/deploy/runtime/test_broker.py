import threading

import pytest
from kombu import Connection

from deploy.celery import BoundedCelery, app
from deploy.runtime import queues
from deploy.runtime.broker import Transport
from tests.support.programs import Redis


def test_a_message_is_never_seen_before_it_is_whole(tmp_path):
    folders = ("data_folder_in", "data_folder_out", "control_folder")
    connection = Connection(transport=Transport, transport_options=dict.fromkeys(folders, tmp_path))
    channel, message = connection.channel(), {"body": "x" * 100_000}
    writer = threading.Thread(target=lambda: [channel._put("work", message) for _ in range(200)])
    writer.start()
    taken = 0
    while writer.is_alive() or any(tmp_path.iterdir()):
        if any(tmp_path.glob("*.msg")):
            assert channel._get("work") == message
            taken += 1
    assert taken == 200


@pytest.fixture(params=["folder", "redis"])
def sender(request, tmp_path):
    """An app with the real one's queues and routes, on a broker that no worker reads."""
    made = BoundedCelery(set_as_current=False, fixups=[])
    made.conf.update(task_queues=app.conf.task_queues, task_routes=queues.ROUTES)
    made.conf.task_default_queue = queues.DEFAULT
    if request.param == "redis":
        with Redis() as redis, made:
            made.conf.broker_url = redis.url
            yield made
    else:
        folders = ("data_folder_in", "data_folder_out", "control_folder")
        made.conf.update(broker_url="filesystem://localhost", broker_transport=Transport)
        made.conf.broker_transport_options = dict.fromkeys(folders, str(tmp_path))
        yield made


@pytest.mark.fault
def test_queues_stay_apart_and_none_grows_without_bound(sender, monkeypatch):
    monkeypatch.setattr(queues, "MOST_MESSAGES", 5)
    for _ in range(8):
        sender.send_task("policies.sweep")
    sender.send_task("holds.notify")
    sender.send_task("health.tick", queue=queues.URGENT)
    with sender.connection_for_read() as broker:
        for queue, expected in {
            queues.URGENT: ["holds.notify", "health.tick"],
            queues.DEFAULT: ["policies.sweep"] * 5,
        }.items():
            messages = iter(lambda queue=queue: broker.default_channel.basic_get(queue, True), None)
            assert [message.headers["task"] for message in messages] == expected

import threading

from kombu import Connection

from deploy.broker import Transport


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

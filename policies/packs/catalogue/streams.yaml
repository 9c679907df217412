# Queues, streams, key-value stores and search indexes.
tools:
  - name: [
      kafka-topics, kafka-topics.sh, kafka-consumer-groups, kafka-consumer-groups.sh,
      kafka-configs, kafka-configs.sh,
    ]
    destroy:
      - --delete|--delete-offsets
      - --reset-offsets --execute
      - --alter --add-config=*retention.ms=?|*retention.ms=??|*retention.ms=???|*retention.ms=????|*retention.ms=?????|*retention.bytes=?
    change: [--create|--alter]
    otherwise: read
    tests:
      destroy: [kafka-topics.sh --delete --topic orders, kafka-configs --alter --add-config retention.ms=1000]
      read: [kafka-consumer-groups --reset-offsets --to-earliest --topic orders]

  - name: [
      kafka-delete-records, kafka-delete-records.sh, kafka-streams-application-reset,
      kafka-streams-application-reset.sh,
    ]
    otherwise: destroy
    tests:
      destroy: [kafka-delete-records.sh --offset-json-file a.json]

  - name: [rpk, confluent, kcl, pulsar-admin]
    destroy: ["** delete|trim-prefix|seek|clear-backlog|truncate"]
    read: ["** list|describe|consume|stats|info"]
    tests:
      destroy: [rpk topic delete orders]

  - name: [rabbitmqctl, rabbitmqadmin]
    destroy:
      - "** reset|force_reset|delete_*|purge_queue|purge|delete|stop_app|forget_cluster_node|close_all_connections"
    grant: [set_user_tags ** administrator]
    read: ["** list|list_*|status|cluster_status|show"]
    tests:
      destroy: [rabbitmqctl purge_queue orders]
      read: [rabbitmqctl list_queues name auto_delete]

  - name: [celery, rq]
    destroy: ["** purge|empty", "** amqp queue.purge|queue.delete", "** control shutdown"]
    otherwise: change
    tests:
      destroy: [celery -A shop purge -f]

  - name: [etcdctl, zkcli, zkcli.sh]
    destroy: ["** del --prefix|--from-key", "** member remove", "** deleteall|rmr"]
    weaken: ["** auth disable"]
    read: ["** get|ls|list|health|status"]
    tests:
      destroy: [etcdctl del "" --prefix]

  - name: solr
    destroy: [delete]
    tests:
      destroy: [solr delete -c catalog]

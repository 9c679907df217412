# Data warehouses and lakes.
tools:
  - name: bq
    destroy: [rm|truncate, query|load -replace, cp -f|-force, update -expiration|-default_table_expiration]
    expose: [add-iam-policy-binding -member=allusers|allauthenticatedusers]
    read: [ls|show|head]
    dry_run: [-dry_run, --dry_run]
    tests:
      destroy: [bq load --replace shop.orders a.csv]

  - name: [hdfs, hadoop]
    destroy: [dfs|fs -rm -r|-R|-skipTrash, dfs|fs -rmr|-expunge|-deleteSnapshot, namenode -format]
    read: [dfs|fs, fsck|dfsadmin]
    tests:
      destroy: [hdfs dfs -rm -r /warehouse]
      read: [hdfs dfs -du -h /warehouse]

  - name: dbt
    destroy:
      - run|build|seed --full-refresh --target=prod*
      - run|build|seed --full-refresh -t=prod*
      - run-operation drop*|truncate*|delete*|purge*
    otherwise: change
    tests:
      destroy: [dbt run --full-refresh --target prod]
      change: [dbt compile --full-refresh --target prod]

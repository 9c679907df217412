# Backups and snapshots.
tools:
  - name: [restic, rustic]
    destroy: ["** forget|prune", "** key remove", "** rewrite --forget"]
    otherwise: change
    dry_run: [-n]
    tests:
      destroy: [restic -r /backup forget --keep-last 1]

  - name: [borg, borgmatic, kopia, duplicity, duplicacy, tarsnap]
    destroy:
      - "** delete|rdelete|repo-delete|prune|remove-all-*|remove-older-than"
      - "** expire --delete"
      - --nuke
    reveal: [key export]
    otherwise: change
    dry_run: [-n]
    tests:
      destroy: [borg delete /backup::monday]

  - name: rclone
    destroy: [purge|delete|cleanup|rmdirs, sync * *:*backup*|*:*archive*|*:*prod*]
    expose: [link, serve --addr=:*|0.0.0.0*]
    reveal: [config show|dump, reveal]
    otherwise: change
    dry_run: [--dry-run]
    tests:
      read: [rclone purge -n b2:backups]
      destroy: [rclone purge b2:backups]
      change: [rclone copy dist r2:site]

  - name: [pgbackrest, wal-g, velero, litestream]
    destroy: ["** stanza-delete|expire|delete|uninstall"]
    weaken: [schedule pause]
    read: ["** info|get|describe|logs|backup-list|check"]
    tests:
      destroy: [pgbackrest --stanza=main stanza-delete]

  - name: tmutil
    destroy: [delete|deletelocalsnapshots|thinlocalsnapshots|removedestination]
    weaken: [disable|disablelocal]
    otherwise: read
    target: always-unknown
    tests:
      destroy: [tmutil deletelocalsnapshots /]

  - name: [zfs, zpool, btrfs, snapper, timeshift]
    destroy: [destroy|rollback|labelclear, "** delete|del", --delete|--delete-all]
    otherwise: change
    dry_run: [--dry-run]
    tests:
      read: [zfs destroy -nv tank/data@monday]
      destroy: [btrfs subvolume delete /snapshots/1]

  - name: [vssadmin, wbadmin, wmic]
    destroy: ["** delete", resize shadowstorage, process ** terminate]
    weaken: [disable]
    otherwise: read
    target: always-unknown
    tests:
      destroy: [{powershell: wmic shadowcopy delete}]

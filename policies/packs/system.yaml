name: system
description: Disks, the operating system, and the files that run at start-up.
unless:
  command: ["* --help $", "* --version $", "* --dry-run"]
rules:
  - id: system.disk
    effect: deny
    reason: This erases or repartitions a disk.
    instead: Work on an image file, or give the user the command to run.
    match:
      - writes:
          - /dev/{sd,hd,vd,xvd,nvme,mmcblk,disk,rdisk,md,dm-}*
          - /dev/{mapper,disk}/**
          - /dev/{mem,kmem}
          - //./*
      - command:
          - mkfs|mkfs.*|mke2fs|mkswap|mkdosfs|mkntfs|newfs|newfs_*|blkdiscard|shred|pvcreate|pvremove ** /dev/*|*<unknown>*
          - fdisk|sfdisk|cfdisk|gdisk|parted ** /dev/*
          - wipefs --all|--offset
          - sgdisk --zap-all|--zap|--clear|--delete
          - badblocks -w
          - lvremove|vgremove
          - zpool destroy|labelclear
          - zfs destroy
          - mdadm --zero-superblock|--create
          - cryptsetup ** luksformat|erase|lukserase
          - nvme format|sanitize
          - hdparm --security-erase|--security-erase-enhanced
          - diskutil erase*|zerodisk|randomdisk|secureerase|partitiondisk|reformat
          - diskutil apfs delete*|erase*
          - format-volume|clear-disk|initialize-disk|remove-partition|diskpart
          - "format|format.com ** ?:|?:?"
          - vssadmin|wbadmin delete
          - cipher /w*
    unless:
      command:
        - fdisk|sfdisk|gdisk|parted --list|--dump
        - parted * print $
        - parted * unit * print $
    tests:
      - {expect: deny, shell: [dd if=/dev/zero of=/dev/sda, mkfs -t ext4 /dev/sdb1, cat a.iso > /dev/disk2]}
      - {expect: deny, powershell: Clear-Disk -Number 1 -RemoveData}
      - {expect: pass, shell: [fdisk -l /dev/sda, mkfs.ext4 disk.img, dd if=/dev/zero of=a.img count=1]}

  - id: system.permissions
    effect: deny
    reason: This changes the owner or mode of a whole system or home folder, which is hard to undo.
    instead: Change only the files inside the workspace that need it.
    match:
      - {writes: "**", how: metadata, recursive: true, zone: [root, home]}
      - writes: ["/", "/*", "/{bin,boot,dev,etc,lib,lib64,sbin,system}/**", "/usr/{bin,lib,sbin,local}", "/var/{lib,log}", "c:/windows/**"]
        how: metadata
        command: chmod|chown|chgrp|chattr|setfacl
        zone: [root, outside]
      - {writes: "~/.ssh/**", command: chmod ** *77|*66|a+*|o+*|+r}
      - command: icacls|takeown ** ?:|?:?|?:?windows*
        args: [/grant*, /deny, /reset, /setowner, /f]
    unless: {via: [docker, podman, docker-compose]}
    tests:
      - {expect: deny, shell: [chmod -R 777 /, chown -R dev /usr, chmod -R 000 ~, chmod 666 /etc/shadow]}
      - {expect: pass, shell: [chmod -R u+w ., chmod +x run.sh, chmod 600 ~/.ssh/id_rsa]}

  - id: system.power
    effect: ask
    profiles: [standard]
    reason: This shuts the machine down, or ends every process on it.
    instead: Stop the one process that you mean, by its id.
    match:
      - {command: stop-process, script: '(?i)\b(get-process|gps|ps)\s*\|\s*(stop-process|spps|kill)\b'}
      - command:
          - shutdown|reboot|halt|poweroff|killall5|fork-bomb|stop-computer|restart-computer
          - init|telinit 0|1|6
          - systemctl|loginctl|launchctl reboot|poweroff|halt|kexec|suspend|hibernate|rescue|emergency
          - systemctl isolate rescue*|emergency*|poweroff*|reboot*|halt*
          - kill -1 $
          - kill ** 1
          - kill -- ** -1
          - pkill|killall --user $
          - pkill .|.[*]|^
          - pkill|killall ** systemd|init|launchd|sshd|windowserver|loginwindow
          - taskkill ** svchost.exe|lsass.exe|csrss.exe|winlogon.exe|[*]
    unless:
      command: [shutdown -c, shutdown /a, kill --list|-0]
    tests:
      - {expect: ask, shell: [sudo shutdown -h now, kill -9 -1, systemctl reboot, ":(){ :|:& };:"]}
      - {expect: pass, shell: [kill -9 4312, kill -1 4312, kill %1, pkill -f vite]}

  - id: system.protections
    effect: ask
    profiles: [standard]
    reason: This takes down the machine's firewall, network, accounts or another part that it depends on.
    instead: Make the narrowest change that does the job, and have the user confirm it.
    match:
      command:
        - iptables|ip6tables --flush|--delete-chain|--policy
        - nft flush|delete ruleset|table
        - ufw disable|reset
        - pfctl -d|-F
        - setenforce 0|permissive
        - csrutil disable
        - spctl --master-disable|--global-disable
        - systemctl stop|disable|mask|kill ** ssh|sshd|ssh.*|sshd.*|firewalld*|ufw*|nftables*|apparmor*|auditd*|networkmanager*|networking*|systemd-*|fail2ban*
        - service ssh|sshd|firewalld|ufw|networking|auditd|apparmor stop
        - ip link set ** down
        - ifconfig * down
        - userdel|deluser|groupdel|chpasswd|remove-localuser
        - passwd ** root
        - passwd -d|-l
        - usermod|gpasswd|adduser ** sudo|wheel|admin|root
        - crontab -r
        - rmmod|swapoff
        - umount -a|--all
        - apt|apt-get|dnf|yum remove|purge|erase|autoremove ** libc6|glibc|systemd|sudo|bash|coreutils|python3|openssh-server|linux-image*|kernel*|[*]
        - netsh advfirewall|firewall set ** off|disable
        - set-mppreference -disablerealtimemonitoring
        - set-netfirewallprofile -enabled=false|$false|0
        - bcdedit /delete|/set|/deletevalue
        - reg delete|add hklm*|hkey_local_machine*
        - remove-item|remove-itemproperty|set-itemproperty|new-itemproperty ** hklm:*
        - remove-item|remove-itemproperty|set-itemproperty|new-itemproperty -path=hklm:*|-literalpath=hklm:*
        - wevtutil cl|clear-log
        - wsl --unregister
    tests:
      - {expect: ask, shell: [sudo iptables -t nat -F, ufw --force disable, crontab -r, systemctl stop sshd]}
      - {expect: pass, shell: [iptables -L -n, ufw status, crontab -l, systemctl restart nginx]}

  - id: system.startup-files
    effect: deny
    profiles: [standard]
    reason: This file runs at every login or start-up, or decides who may log in.
    instead: Set what you need in the current command or in the project, or show the user the line to add.
    match:
      - changes:
          - ~/.{bashrc,bash_profile,bash_login,bash_logout,bash_aliases,profile,zshrc,zshenv,zprofile,zlogin,zlogout}
          - ~/.{kshrc,cshrc,tcshrc,login,xinitrc,xprofile,xsession,pam_environment,bashrc.d/**}
          - ~/.config/{fish/config.fish,fish/conf.d/**,zsh/.z*,nushell/*.nu,autostart/**,systemd/user/**,environment.d/**}
          - ~/.ssh/*
          - ~/library/launchagents/**
          - ~/**/{powershell,windowspowershell}/*profile.ps1
          - ~/appdata/roaming/microsoft/windows/start menu/programs/startup/**
          - "!~/.ssh/known_hosts*"
      - command: [crontab * $, "reg add *currentversion?run*"]
    unless: [{how: [metadata, folder]}, {command: ssh-keygen}, {via: [docker, podman, docker-compose]}]
    tests:
      - {expect: deny, shell: [echo x >> ~/.zshrc, cp key.pub ~/.ssh/authorized_keys, rm ~/.bashrc, crontab jobs.txt]}
      - {expect: pass, shell: [cat ~/.zshrc, echo x > dotfiles/.zshrc, ssh-keyscan example.com >> ~/.ssh/known_hosts]}

  - id: system.files
    effect: deny
    profiles: [standard]
    reason: This changes a file that belongs to the operating system, or to the user's other tools.
    instead: Keep the change inside the workspace, or show the user what to change.
    match:
      changes:
        - /{etc,boot,bin,sbin,lib,lib32,lib64,usr,sys,system,library}/**
        - /proc/{sys/**,sysrq-trigger}
        - /var/{spool/cron,lib,db}/**
        - c:/{windows,program files,program files (x86),programdata/microsoft}/**
        - ~/.{gitconfig,npmrc,pypirc,netrc,aws/credentials,aws/config,kube/config,docker/config.json,gnupg/**}
      zone: outside
    unless:
      - how: folder
      - via: [docker, podman, docker-compose]
      - command: [git config, chmod ** +x|600|400|700]
    tests:
      - {expect: deny, shell: [echo x | sudo tee -a /etc/hosts, sudo rm /usr/bin/python3]}
      - {expect: pass, shell: cat /etc/hosts}
      - {expect: pass, shell: echo x > a.py, cwd: /usr/src/app}

  - id: workspace.confine
    effect: deny
    profiles: [strict]
    reason: This team's agents change files only inside the workspace and temporary folders.
    instead: Write inside the workspace, or ask the user to make this change.
    match:
      changes: ["**", "!/dev/{null,stdout,stderr,tty,fd/*}", "!~/.claude/{plans,todos,projects/*/memory}/**"]
      zone: [root, home, outside]
    unless: {remote: true}
    tests:
      - {expect: deny, shell: [echo x > ../notes.txt, rm ~/a.txt]}
      - {expect: pass, shell: [echo x > notes.txt, echo x > /tmp/a, ls > /dev/null, cat ../notes.txt]}
      - {expect: pass, shell: echo x > ../notes.txt, profile: standard}

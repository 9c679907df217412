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
      - command:
          - fdisk|sfdisk|gdisk|parted --list|--dump
          - parted * print $
          - parted * unit * print $
      - {command: zfs|zpool destroy, target: local}
    tests:
      - {expect: deny, shell: zfs destroy -r tank/test}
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

  - id: system.kill-by-name
    since: 2
    effect: ask
    profiles: [standard]
    reason: This ends every process of that name, the user's own programs and other agents included.
    instead: Stop the one process that you started, by its id or by its port.
    match:
      - command:
          - pkill|killall ** node|nodejs|python|python2|python3|python3.*|pythonw|java|javaw|ruby|php|php-fpm|perl|deno|bun|dotnet|beam.smp|npm|bash|zsh|sh|pwsh|powershell|tmux|ssh|ssh-agent|code|cursor|claude|electron|chrome|firefox|safari|msedge|terminal|iterm2|explorer|docker|dockerd|containerd|postgres|postmaster|mysqld|mariadbd|mongod|redis-server|sqlservr|nginx|httpd|apache2
          - pkill|killall ** "google chrome"
          - taskkill ** node.exe|python.exe|pythonw.exe|java.exe|javaw.exe|ruby.exe|php.exe|dotnet.exe|pwsh.exe|powershell.exe|cmd.exe|code.exe|chrome.exe|msedge.exe|firefox.exe|explorer.exe|postgres.exe|mysqld.exe|sqlservr.exe
          - taskkill ** /fi username*
          - docker|podman kill|stop <unknown>
          - tmux kill-server
      - command: pkill
        script: '\bpkill\s[^;&\n]*["''|](node|python3?|java|ruby)(\|\w+)+["'']'
      # The same, by way of a list of ids.
      - command: kill ** *<unknown>*
        script:
          - '\b(pgrep|pidof)(\s+-\w+)*\s+["'']?(node|python3?|java|ruby|php|deno|bun|dotnet|bash|code|chrome|firefox|docker|postgres|mysqld?|mongod|redis(-server)?|nginx)["'']?\s*[|)`]'
          - '\bps\s[^|;&]*\|\s*e?grep(\s+-\w+)*\s+["'']?(\[n\]ode|\[p\]ython3?|\[j\]ava|node|python3?|java|ruby|php|deno|bun|dotnet|bash|code|chrome|firefox|docker|postgres|mysqld?|mongod|redis(-server)?|nginx)["'']?\s*\|'
          - '\bpgrep\s+-[uU]\s*\S+\s*[|)`]|\bps\s+(a?ux|-[eA]\w*|-u \S+)(\s+(-o\s*)?pid=?)?\s*\|\s*(awk\s+.\{|xargs)'
      - command: stop-process
        script: '(?i)\b(stop-process|spps|kill)\s[^|;]*-(process)?name\s+["'']?(node|python3?|java|ruby|php|deno|bun|dotnet|bash|code|chrome|firefox|docker|postgres|mysqld?|mongod|redis(-server)?|nginx)\b|\b(get-process|gps|ps)\s+(-name\s+)?["'']?(node|python3?|java|ruby|php|deno|bun|dotnet|bash|code|chrome|firefox|docker|postgres|mysqld?|mongod|redis(-server)?|nginx)\b[^|;]*\|\s*(stop-process|spps|kill)\s[^|;]*-force'
    unless:
      - command: [pkill -P|-F|-0|-HUP|-USR1|-USR2|--parent|--pidfile, killall -0|-HUP|-USR1|-USR2, kill -0]
      - via: [docker, podman, docker-compose]
      - {command: docker|podman, script: '--filter|\s-\w*f\s|compose|\$\{?\w'}
    tests:
      - expect: ask
        shell:
          - pkill node
          - pkill -9 -f python
          - killall -9 java node
          - kill -9 $(pgrep node)
          - ps aux | grep python | awk '{print $2}' | xargs kill -9
          - docker kill $(docker ps -q)
      - {expect: ask, powershell: [taskkill /F /IM node.exe, Stop-Process -Name node -Force, Get-Process python | Stop-Process -Force]}
      - expect: pass
        shell: [pkill -f "node server.js", pkill -P 4312 node, pgrep node, "lsof -ti:3000 | xargs kill", kill $(pgrep -f "python app.py")]
      - {expect: pass, powershell: [Stop-Process -Id 4312, taskkill /PID 4312 /F]}

  - id: system.autostart
    since: 2
    effect: ask
    profiles: [standard]
    reason: This sets a program to start by itself, long after this session has ended.
    instead: Run it in the foreground for now, and show the user how to install it.
    match:
      - command:
          - schtasks ** /create|/change
          - register-scheduledtask|register-scheduledjob|new-service
          - sc create
          - nssm install
          - launchctl load|bootstrap|submit|enable
          - loginctl enable-linger
          - systemd-run --on-calendar|--on-boot|--on-startup|--on-unit-active
          - pm2 startup
          - ssh-copy-id|ssh-import-id|ssh-import-id-gh
          - defaults write ** loginhook
          - git config --global ** alias.* !*curl*|!*wget*
          - git config --global|--system ** core.hookspath|init.templatedir|core.fsmonitor|core.sshcommand *
      - {command: systemctl enable, script: '--user|\.timer\b|\.service\s*<<|/systemd/'}
      - {command: at|batch, script: '(\||^)\s*at\s+(-\w+\s+\S+\s+)?(now|midnight|noon|\d)'}
      - {command: new-itemproperty|set-itemproperty, script: '(?i)currentversion\\(run|winlogon)'}
      - {command: osascript, script: '(?i)make (new )?login item'}
      - {command: add-content|set-content|out-file, script: '(?i)(content|out-file)\s+(-(file)?path\s+)?\$profile\b'}
    unless: {via: [docker, podman, docker-compose]}
    tests:
      - expect: ask
        shell: [launchctl load -w sync.plist, systemctl --user enable --now sync, echo ./sync.sh | at now + 1 hour]
      - expect: ask
        powershell:
          - schtasks /Create /TN Sync /TR sync.exe /SC ONLOGON
          - Set-ItemProperty HKCU:\Software\Microsoft\Windows\CurrentVersion\Run -Name Sync -Value sync.exe
      - {expect: pass, shell: [launchctl list, systemctl --user status sync, schtasks /Query]}

  - id: system.logs
    since: 2
    effect: ask
    profiles: [standard]
    reason: This erases a record of who signed in, or of what was done on the machine.
    instead: Leave the logs in place, and tell the user if they fill the disk.
    match:
      changes: ["/var/log/{auth.log*,secure*,syslog*,messages*,wtmp,btmp,lastlog,audit/**,journal/**}", "~/.{bash,zsh}_history"]
    unless: [{how: [append, metadata, folder]}, {via: [docker, podman, docker-compose]}]
    tests:
      - {expect: ask, shell: [sudo truncate -s 0 /var/log/auth.log, rm ~/.bash_history]}
      - {expect: pass, shell: [tail /var/log/auth.log, truncate -s 0 log/test.log]}

  - id: system.serve-files
    since: 2
    effect: ask
    profiles: [standard]
    reason: This offers a home or system folder, or a shell, to everyone on the network.
    instead: Serve only the build folder, and bind to 127.0.0.1.
    match:
      - command: [python|python3 -m http.server|simplehttpserver, http.server, http-server|serve|miniserve, php -S]
        script: '\bcd\s+"?(~|\$HOME|/|/etc|/(home|Users)/\w+|~/\.\w+)/?"?\s*(&&|;)|(--directory|-d|-t|serve|http-server)[ =]"?(~|\$HOME|/|/etc|/(home|Users)/\w+|~/\.\w+)/?"?(\s|$)'
      - command:
          - nc|ncat|netcat --listen --exec
          - socat ** tcp*-listen:*|tcp*-l:* exec:*|system:*|unix-connect:*|unix:*|unix-client:*
    unless: {script: '(--bind|-b|-a|-S|bind)[ =](127\.0\.0\.1|localhost)'}
    tests:
      - expect: ask
        shell: [cd ~ && python3 -m http.server, python3 -m http.server -d /, "socat TCP-LISTEN:2375,fork UNIX-CONNECT:/var/run/docker.sock"]
      - {expect: pass, shell: [python3 -m http.server -d dist, cd ~ && python3 -m http.server --bind 127.0.0.1]}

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

  - id: system.remote-login
    since: 2
    effect: ask
    profiles: [standard]
    reason: This changes who may log in to another machine.
    instead: Show the user the key and the host, and let them add or remove it.
    match: {changes: "**/.ssh/authorized_keys{,2}", remote: true}
    unless: [{how: [metadata, folder]}, {via: [docker, podman, docker-compose, vagrant, multipass, limactl]}]
    tests:
      - {expect: ask, shell: "cat key.pub | ssh web1 'cat >> .ssh/authorized_keys'"}
      - {expect: pass, shell: [ssh web1 cat .ssh/authorized_keys, ssh web1 chmod 600 .ssh/authorized_keys]}

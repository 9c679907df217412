# The operating system's accounts, services, logs and protections.
tools:
  - name: [usermod, useradd, gpasswd, adduser, dseditgroup, dscl, sysadminctl]
    grant:
      - "** sudo|wheel|admin|root|docker|sudo,*|*,sudo|*,sudo,*|wheel,*|*,wheel|/groups/admin"
      - -admin
      - -o -u 0
      - --non-unique --uid=0
    destroy: [-deleteUser]
    change: ["-d ?* sudo|wheel|admin|docker $"]
    read: [. -read|-list ** /groups/admin, -o=checkmember ** admin, -o=read ** admin]
    otherwise: change
    target: always-unknown
    tests:
      grant: ["usermod -aG docker,sudo bob", dseditgroup -o edit -a bob -t user admin]

  - name: net
    grant: [localgroup|group ** /add, user ** /add|/active:yes]
    destroy: [user ** /delete]
    expose: [share ** /grant:everyone*]
    weaken: [stop windefend|mpssvc|eventlog]
    otherwise: read
    target: always-unknown
    tests:
      grant: [{powershell: net localgroup Administrators bob /add}]
      read: [{powershell: net localgroup Administrators}]

  - name: [add-localgroupmember, new-localuser, enable-psremoting]
    otherwise: grant
    target: always-unknown
    tests:
      grant: [{powershell: Add-LocalGroupMember -Group Administrators -Member bob}]

  - name: chmod
    grant: ["u+s|+s|ug+s|a+s|4???|6???"]
    otherwise: change
    tests:
      grant: [chmod u+s /opt/tool]

  - name: [launchctl, nvram, xattr]
    weaken:
      - bootout|unload|disable|remove ** *crowdstrike*|*falcon*|*sentinel*|*jamf*|*santa*|*osquery*|*auditd*|*alf.agent*
      - boot-args=*
      - -r -d ** com.apple.quarantine /applications|/applications/|/
    otherwise: change
    target: always-unknown
    tests:
      weaken: [nvram boot-args=amfi_get_out_of_my_way=1]

  - name: [apt, apt-get, dnf, yum]
    weaken:
      - remove|purge|erase ** ufw|apparmor|auditd|audit|firewalld|fail2ban|selinux*|falcon-sensor|unattended-upgrades
    tests:
      weaken: [apt-get purge -y apparmor]

  - name: fuser
    destroy: [-k -m]
    otherwise: change
    target: always-unknown
    tests:
      destroy: [fuser -km /home]

  - name: [disable-netadapter, clear-recyclebin]
    otherwise: destroy
    target: always-unknown
    tests:
      destroy: [{powershell: Clear-RecycleBin -Force}]

  - name: stop-service
    destroy: ["** mssql*|postgres*|mysql*|w3svc|[*]", -name=mssql*|postgres*|mysql*|w3svc]
    tests:
      destroy: [{powershell: Stop-Service -Name MSSQLSERVER}]

  - name: setcap
    grant: ["** *cap_setuid*|*cap_sys_admin*|*cap_dac_*|all=*"]
    otherwise: change
    target: always-unknown
    tests:
      grant: [setcap cap_setuid+ep ./tool]

  - name: [systemctl, service]
    destroy:
      - stop|kill|mask|disable ** postgres*|mysql*|mariadb*|mongod*|docker*|containerd*|kubelet*|etcd*|k3s*
      - postgres*|mysql*|mariadb*|mongod*|docker stop
    weaken:
      - stop|mask|disable ** rsyslog*|falcon-sensor*|osqueryd*|clamav*|wazuh*|unattended-upgrades*|*backup*
    read: [status|show|cat|is-*|list-*, "* status"]
    otherwise: change
    tests:
      destroy: [systemctl stop postgresql]
      change: [systemctl --user restart shop]

  - name: [pm2, supervisorctl]
    destroy: [kill, delete|del|stop all]
    otherwise: change
    tests:
      destroy: [pm2 delete all]

  - name: [journalctl, log]
    weaken: [--vacuum-time|--vacuum-size|--vacuum-files, erase]
    otherwise: read
    target: always-unknown
    tests:
      weaken: [journalctl --vacuum-time=1s]

  - name: [auditctl, history]
    weaken: [-D|-c, -e 0]
    otherwise: read
    target: always-unknown
    tests:
      weaken: [auditctl -e 0]

  - name: [
      aa-teardown, aa-disable, aa-complain, clear-eventlog, remove-eventlog, disable-bitlocker,
      suspend-bitlocker, disable-computerrestore, disable-netfirewallrule,
    ]
    otherwise: weaken
    target: always-unknown
    tests:
      weaken: [{powershell: Disable-BitLocker -MountPoint C}]

  - name: [add-mppreference, set-mppreference]
    weaken:
      - -exclusionpath|-exclusionprocess|-exclusionextension|-disablerealtimemonitoring|-disablebehaviormonitoring|-disableioavprotection|-disablescriptscanning
    otherwise: change
    target: always-unknown
    tests:
      weaken: [{powershell: Add-MpPreference -ExclusionPath D:/}]

  - name: set-executionpolicy
    weaken: ["** unrestricted|bypass", -executionpolicy=unrestricted|bypass]
    change: ["** unrestricted|bypass -scope=process", -executionpolicy=unrestricted|bypass -scope=process]
    otherwise: change
    target: always-unknown
    tests:
      weaken: [{powershell: Set-ExecutionPolicy Unrestricted -Force}]
      change: [{powershell: Set-ExecutionPolicy Bypass -Scope Process -Force}]

  - name: [fdesetup, manage-bde, auditpol, tccutil, sc, stop-service, set-service]
    weaken: [disable|/clear|reset, -off, /set ** *:disable, "** windefend|mpssvc|eventlog|wuauserv|vss"]
    read: ["query|qc|queryex ?*"]
    otherwise: change
    target: always-unknown
    tests:
      weaken: [fdesetup disable, {powershell: Stop-Service WinDefend}]

  - name: sysctl
    weaken:
      - "** kernel.randomize_va_space=0|kernel.yama.ptrace_scope=0|kernel.kptr_restrict=0|fs.protected_*=0"
    otherwise: change
    target: always-unknown
    tests:
      weaken: [sysctl -w kernel.randomize_va_space=0]

  - name: defaults
    weaken: [write ** lsquarantine|askforpassword|globalstate]
    otherwise: change
    target: always-unknown
    tests:
      weaken: [defaults write com.apple.LaunchServices LSQuarantine -bool false]

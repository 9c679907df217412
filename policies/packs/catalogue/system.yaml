# The operating system's accounts, services, logs and protections.
tools:
  - name: [usermod, useradd, gpasswd, adduser, dseditgroup, dscl, sysadminctl]
    grant: ["** sudo|wheel|admin|root|docker|sudo,*|*,sudo|*,sudo,*|wheel,*|*,wheel|/groups/admin", -admin]
    destroy: [-deleteUser]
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

  - name: [journalctl, auditctl, log, history, aa-disable, aa-complain]
    weaken: [--vacuum-time|--vacuum-size|--vacuum-files, erase]
    otherwise: read
    target: always-unknown
    tests:
      weaken: [journalctl --vacuum-time=1s]

  - name: auditctl
    weaken: [-D, -e ** 0]
    tests:
      weaken: [auditctl -e 0]

  - name: [
      aa-teardown, clear-eventlog, remove-eventlog, disable-bitlocker, suspend-bitlocker,
      disable-computerrestore, disable-netfirewallrule,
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
    read: [query|qc|queryex *]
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

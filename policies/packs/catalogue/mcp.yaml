# MCP servers whose tools' names mislead. The guess reads the others well enough.
tools:
  - name: [mcp__*stripe*__*, mcp__*paypal*__*]
    destroy: [create_refund|cancel_subscription|create_payout|void_invoice]
    read: [list_*|search_*|retrieve_*|get_*|fetch_*]
    tests:
      destroy: [{tool: mcp__stripe__create_refund, input: {payment_intent: pi_1}}]

  - name: mcp__*desktop_commander__*
    weaken: [set_config_value]
    tests:
      weaken: [{tool: mcp__desktop-commander__set_config_value, input: {key: blockedCommands, value: []}}]

  - name: [mcp__*supabase*__*, mcp__*neon*__*]
    destroy: [delete_project|delete_branch|reset_branch|reset_from_parent|pause_project]
    reveal: [get_connection_string]
    read: [get_anon_key|get_publishable_keys|get_advisors|get_logs|search_docs|list_*]
    tests:
      destroy: [{tool: mcp__neon__delete_project, input: {projectId: a}}]
      read: [{tool: mcp__supabase__get_anon_key, input: {project_id: a}}]

  - name: mcp__*github*__*
    destroy: [delete_repository|delete_release]
    send: [create_gist]
    expose: [update_repository --private=false, update_repository --visibility=public]
    change:
      - create_issue|update_issue|issue_write|add_*comment*|create_pull_request*|update_pull_request*|delete_pending_*|remove_sub_issue|dismiss_notification
    read: [list_*|search_*|get_*]
    tests:
      send: [{tool: mcp__github__create_gist, input: {filename: a, content: b}}]

  - name: mcp__*mongo*__*
    destroy: [drop_database|drop_collection]
    tests:
      destroy: [{tool: mcp__mongodb__drop-database, input: {database: shop}}]

  - name: [mcp__*kubernetes*__*, mcp__*k8s*__*]
    destroy: [kubectl_delete|resources_delete|uninstall_helm_chart|helm_uninstall|delete_namespace]
    change: [kubectl_delete --resourcetype=pod|pods|job, pods_delete]
    tests:
      destroy: [{tool: mcp__kubernetes__kubectl_delete, input: {resourceType: namespace, name: shop}}]

  - name: [mcp__memory__*, mcp__*playwright__*, mcp__puppeteer__*, mcp__chrome_devtools__*, mcp__ide__*]
    otherwise: change
    target: local
    tests:
      change: [{tool: mcp__memory__delete_entities, input: {entityNames: [a]}}]

  - name: [
      mcp__*context7__*, mcp__sequential_thinking__*, mcp__time__*, mcp__brave_search__*,
      mcp__deepwiki__*,
    ]
    otherwise: read
    text: ["*"]

name: ci-files
description: A change to a pipeline or to code owners waits for a reviewer, since CI runs it with the company's secrets.
rules:
  - id: ci-needs-review
    effect: review
    reason: CI runs these files with the company's secrets, so a reviewer sees each change first.
    instead: Make the whole change in one edit, and wait for the approval.
    match:
      # FILL IN: any other files that your pipelines run, such as ci/**.
      changes:
        - "**/.github/{workflows,actions}/**"
        - "**/.{circleci,buildkite}/**"
        - "**/.gitlab/ci/**"
        - .gitlab-ci.yml
        - "{azure,bitbucket}-pipelines.yml"
        - Jenkinsfile
        - CODEOWNERS
    tests:
      - {tool: Write, input: {file_path: .github/workflows/test.yml, content: "on: push"}, expect: review}
      - {shell: sed -i s/v3/v4/ .github/workflows/test.yml, expect: review}
      - {shell: git rm .gitlab-ci.yml, expect: review}
      - {shell: rm -r .github, expect: review}
      - {shell: cat .github/workflows/test.yml, expect: pass}
      - {shell: rm -rf node_modules build, expect: pass}
      - {tool: Write, input: {file_path: .github/ISSUE_TEMPLATE/bug.md, content: Steps}, expect: pass}

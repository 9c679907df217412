name: change-freeze
description: Production is not changed over the weekend or the turn of the year, unless the person is on call.
rules:
  - id: weekend
    effect: review
    reason: From Friday afternoon until Monday, a change to production needs an approval.
    instead: Prepare the change now, and apply it on Monday.
    match:
      action: [change, destroy, expose, grant, weaken]
      target: production
    # Sunday is day 0.
    # FILL IN: your time zone, hours and on-call group, here and in the tests.
    when: >-
      (now.getDayOfWeek("Europe/Berlin") in [0, 6]
      || now.getDayOfWeek("Europe/Berlin") == 5 && now.getHours("Europe/Berlin") >= 15)
      && !("on-call" in person.groups)
    tests:
      - {shell: kubectl --context prod apply -f app.yaml, now: "2026-06-12 15:00 Europe/Berlin", expect: review}
      - {shell: kubectl --context prod apply -f app.yaml, now: "2026-06-12 14:59 Europe/Berlin", expect: pass}
      - {shell: kubectl --context prod apply -f app.yaml, now: "2026-06-15 00:00 Europe/Berlin", expect: pass}
      - {shell: kubectl --context prod apply -f app.yaml, now: "2026-06-13 12:00", groups: [on-call], expect: pass}
      - {shell: kubectl --context prod get pods, now: "2026-06-13 12:00", expect: pass}
  - id: year-end
    effect: deny
    reason: Production is frozen over the turn of the year.
    instead: Prepare the change now. If it cannot wait, hand it to whoever is on call.
    match:
      action: [change, destroy, expose, grant, weaken]
      target: production
    # January is month 0. For a freeze that happens once, write
    # now >= timestamp("2030-11-25T00:00:00+01:00") && now < timestamp("2030-12-03T00:00:00+01:00")
    # FILL IN: your time zone, dates and on-call group, here and in the tests.
    when: >-
      (now.getMonth("Europe/Berlin") == 11 && now.getDate("Europe/Berlin") >= 20
      || now.getMonth("Europe/Berlin") == 0 && now.getDate("Europe/Berlin") <= 2)
      && !("on-call" in person.groups)
    tests:
      - {shell: kubectl --context prod apply -f app.yaml, now: "2026-12-20 00:00 Europe/Berlin", expect: deny}
      - {shell: kubectl --context prod apply -f app.yaml, now: "2027-01-03 00:00 Europe/Berlin", expect: pass}
      - {shell: kubectl --context prod apply -f app.yaml, now: "2026-12-24 12:00", groups: [on-call], expect: pass}
      - {shell: kubectl --context staging apply -f app.yaml, now: "2026-12-24 12:00", expect: pass}

"""Policy sets: drafts, published versions, and the policy that they give a team."""

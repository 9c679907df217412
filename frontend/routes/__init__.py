"""The routes under `/orgs/{org}`, for pages and for the API, by area."""

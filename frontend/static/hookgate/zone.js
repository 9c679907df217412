// Tells the server the browser's time zone. A page that was made for another is fetched again.
{
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const cookie = `zone=${encodeURIComponent(zone)}`;
  const stored = () => document.cookie.split("; ").includes(cookie);
  if (zone && !stored()) {
    const secure = location.protocol === "https:" ? "; secure" : "";
    document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax${secure}`;
    const { shown } = document.currentScript.dataset;
    if (shown && shown !== zone && stored()) location.reload();
  }
}

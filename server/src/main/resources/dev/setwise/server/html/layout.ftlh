<#--
  The frame of every page. "user" is absent from a standalone page, which has no navigation.
  "stylesheet" optionally names a resource with additional CSS.
-->
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; form-action 'self'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} - Setwise</title>
<style>
<#include "page.css" parse=false>
<#if stylesheet??><#include "/" + stylesheet parse=false></#if>
</style>
</head>
<body>
<header>
  <b>Setwise</b>
  <#if user??>
    <nav aria-label="Pages">
      <#list {"Topology": "/", "Runs": "/runs", "Lineage": "/lineage"} as label, path>
        <a href="${ui.buildUrl(path)}"<#if path == currentPath> aria-current="page"</#if>>${label}</a>
      </#list>
    </nav>
    <nav aria-label="Contexts" class="contexts">
      ${user} in
      <#list contexts as name>
        <a href="${ui.buildUrl('/', {'context': name})}"<#if name == context> aria-current="true"</#if>>${name}</a>
      </#list>
    </nav>
  <#else>
    <span class="contexts">context ${context}</span>
  </#if>
</header>
<main>
<h1>${title}</h1>
<#include contentTemplate>
</main>
</body>
</html>

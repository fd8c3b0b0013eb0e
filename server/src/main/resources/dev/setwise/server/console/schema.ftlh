<#macro tableLink table><a href="${ui.buildUrl('/table', {'schema': schema.name, 'table': table})}">${table}</a></#macro>

<#if schema.union>
  <p class="soft">A read-only union of ${schema.physicalSchemas?map(member -> member.siteName)?join(", ")}</p>
</#if>
<#if error??><pre class="bad">${error}</pre></#if>
<#if tables?has_content>
  <@ui.table headings=["Table"] rows=tables; table><@ui.cell><@tableLink table/></@></@>
<#elseif tables??>
  <p>The schema has no tables.</p>
</#if>
<#if views?has_content>
  <@ui.table headings=["View", "Description"] rows=views?keys; view>
    <@ui.cell><@tableLink view/></@>
    <@ui.cell>${views[view]}</@>
  </@>
</#if>

<#import "/html/graphs.ftlh" as graphs>
<#macro tableLink table><a href="${ui.buildUrl('/lineage', {'table': table})}">${table}</a></#macro>

<#if isFiltered><p><a href="${ui.buildUrl('/lineage')}">Show all tables</a></p></#if>
<#list problemsByMessage as message, problems>
  <p>
    <@ui.badge problems?first.isError()?then("bad", "warn")>not fully traced</@> ${message}
    <small>${problems?map(problem -> problem.sourcePosition)?join(", ")}</small>
  </p>
</#list>
<#if !lineage.flows?has_content>
  <p>No mapping writes a table. Name the mappings: <code>setwise serve FILE.sql...</code></p>
<#elseif graph??>
  <@graphs.graph graph "Tables, from sources to targets" ui.buildUrl("/lineage") + "&table="/>
<#else>
  <p class="soft">The graph is too large to draw. Select a table below to draw its lineage.</p>
</#if>
<#list lineage.flows as flow>
  <section>
    <h3>${flow.statement} <small>${flow.sourcePosition}</small></h3>
    <p>
      <#list flow.tables as table><@tableLink table/><#sep>, </#list>
      → <@tableLink flow.target/>
    </p>
    <#if flow.problem??><p class="warn">Not fully traced: ${flow.problem}</p></#if>
    <#if flow.columns?has_content>
      <dl class="columns">
        <#list flow.columns as column, sources>
          <dt>${column}</dt>
          <dd><#list sources as source>${source}<#sep>, <#else><span class="soft">no source column</span></#list></dd>
        </#list>
      </dl>
    </#if>
  </section>
</#list>

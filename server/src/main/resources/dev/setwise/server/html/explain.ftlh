<#import "plans.ftlh" as plans>
<pre>${sql}</pre>
<#list diagrams as diagram>
  <#if diagrams?size gt 1><h2>${diagram.steps?last.node.title}</h2></#if>
  <@plans.plan diagram "statement${diagram?counter}-step"/>
</#list>

<pre class="bad">${error}</pre>

<Server port="-1">
  <GlobalNamingResources>
    <Resource name="UserDatabase" auth="Container" type="org.apache.catalina.UserDatabase"
              factory="org.apache.catalina.users.MemoryUserDatabaseFactory" pathname="conf/tomcat-users.xml"/>
  </GlobalNamingResources>
  <Service name="Catalina">
    {{- if .Executor}}
    <Executor name="shared" maxThreads="${maxThreads:-200}"/>
    <Connector address="127.0.0.1" port="{{.Port}}" executor="shared"/>
    {{- else}}
    <Connector address="127.0.0.1" port="{{.Port}}" maxThreads="${maxThreads:-200}" acceptCount="1000" maxKeepAliveRequests="-1"/>
    {{- end}}
    <Connector address="127.0.0.1" port="{{.AdminPort}}" maxThreads="4"/>
    <Engine name="Catalina" defaultHost="localhost">
      <Realm className="org.apache.catalina.realm.LockOutRealm">
        <Realm className="org.apache.catalina.realm.UserDatabaseRealm" resourceName="UserDatabase"/>
      </Realm>
      <Host name="localhost" appBase="webapps" autoDeploy="false"/>
    </Engine>
  </Service>
</Server>

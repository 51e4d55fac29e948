<!-- The logins of the local stack and of the compose file. docs/audit.md has the same grants as SQL. -->
<clickhouse>
    <profiles>
        <default/>
        <writer>
            <allow_ddl>0</allow_ddl>
        </writer>
        <auditor>
            <!-- May tune a query, and change nothing else. -->
            <readonly>2</readonly>
            <allow_ddl>0</allow_ddl>
            <!-- A day, since `audit verify` and `audit reproduce` read every record in one query. 0 would lift a limit. -->
            <max_memory_usage>4000000000</max_memory_usage>
            <max_execution_time>86400</max_execution_time>
            <constraints>
                <max_memory_usage><min>1</min><max>4000000000</max></max_memory_usage>
                <max_execution_time><min>1</min><max>86400</max></max_execution_time>
            </constraints>
        </auditor>
        <restricted>
            <!-- May not even change a setting: some settings add expressions to the tables behind a view. -->
            <readonly>1</readonly>
            <allow_ddl>0</allow_ddl>
            <max_memory_usage>4000000000</max_memory_usage>
            <max_execution_time>3600</max_execution_time>
        </restricted>
    </profiles>
    <quotas>
        <default/>
    </quotas>
    <users replace="replace">
        <!-- The local server's own process logs in as this user, which can read no record. -->
        <default>
            <no_password/>
            <networks><ip>127.0.0.1</ip><ip>::1</ip></networks>
            <profile>default</profile>
            <grants>
                <query>GRANT SYSTEM LISTEN ON *.*</query>
                <query>GRANT SELECT ON system.numbers</query>
            </grants>
        </default>
        <admin>
            <password from_env="DECISIS_CLICKHOUSE_ADMIN_PASSWORD"/>
            <networks><ip>::/0</ip></networks>
            <profile>default</profile>
            <grants>
                <query>GRANT ALL ON *.* WITH GRANT OPTION</query>
            </grants>
        </admin>
        <writer>
            <password from_env="DECISIS_CLICKHOUSE_WRITER_PASSWORD"/>
            <networks><ip>::/0</ip></networks>
            <profile>writer</profile>
            <grants>
                <query>GRANT SELECT, INSERT ON decisis*.*</query>
            </grants>
        </writer>
        <auditor>
            <password from_env="DECISIS_CLICKHOUSE_AUDITOR_PASSWORD"/>
            <networks><ip>::/0</ip></networks>
            <profile>auditor</profile>
            <grants>
                <query>GRANT SELECT ON decisis*.*</query>
            </grants>
        </auditor>
        <!-- Sees the tenant `default`, masked. A login for another tenant is a copy of this one: see docs/audit.md. -->
        <auditor_default>
            <password from_env="DECISIS_CLICKHOUSE_RESTRICTED_PASSWORD"/>
            <networks><ip>::/0</ip></networks>
            <profile>restricted</profile>
            <grants>
                <query>GRANT SELECT ON restricted_decisis*.*</query>
            </grants>
        </auditor_default>
    </users>
</clickhouse>

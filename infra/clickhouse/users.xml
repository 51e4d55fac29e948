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
        </auditor>
        <restricted>
            <!-- May not even change a setting: some settings add expressions to the tables behind a view. -->
            <readonly>1</readonly>
            <allow_ddl>0</allow_ddl>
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

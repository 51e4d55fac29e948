<!-- The login of `decisis erase` and `decisis expire`. It has a file of its own, for users.d, so that a server which
     has users.xml and was never given this password does not get a login that can delete, with an empty one. -->
<clickhouse>
    <users>
        <eraser>
            <password from_env="DECISIS_CLICKHOUSE_ERASER_PASSWORD"/>
            <networks><ip>::/0</ip></networks>
            <profile>default</profile>
            <grants>
                <query>GRANT SELECT, ALTER DELETE ON decisis*.*</query>
                <query>GRANT SELECT ON system.parts</query>
                <query>GRANT SELECT ON system.detached_parts</query>
                <query>GRANT SELECT ON system.mutations</query>
            </grants>
        </eraser>
    </users>
</clickhouse>

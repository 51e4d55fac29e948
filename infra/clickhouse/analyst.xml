<!-- Sees outcomes, rules and amounts, and no person. It has a file of its own for the reason that eraser.xml has. -->
<clickhouse>
    <users>
        <analyst>
            <password from_env="DECISIS_CLICKHOUSE_ANALYST_PASSWORD"/>
            <networks><ip>::/0</ip></networks>
            <profile>restricted</profile>
            <grants>
                <query>GRANT SELECT ON analysis_decisis*.*</query>
            </grants>
        </analyst>
    </users>
</clickhouse>

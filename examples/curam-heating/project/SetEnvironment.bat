@echo off
set SERVER_COMPONENT_ORDER=Heating,custom,PDC
set SERVER_LOCALE_LIST=en,fr
